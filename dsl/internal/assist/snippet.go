package assist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
)

// commandSnippet is a tool of the author's own, which needs more than its block's required attributes.
const commandSnippet = `tool "${1:name}" {
  description = "$2"

  exec {
    argv = ["$3"]
  }
}`

// withSnippets returns the completions that write a whole block of a type. Item has the type's label and help.
func withSnippets(item Completion, declared *dsl.Block) []Completion {
	var found []Completion
	for _, choice := range declared.LabelChoices {
		variant := item
		variant.Label = declared.Name + " " + quote(choice)
		variant.Text = variant.Label
		variant.Snippet = variant.Label + bodySnippet(declared, choice)
		found = append(found, variant)
	}
	if len(found) > 0 {
		return found
	}
	item.Snippet = declared.Name
	if declared.Label != "" {
		item.Snippet += ` "${1:` + declared.Label + `}"`
	}
	item.Snippet += bodySnippet(declared, "")
	if declared.Name != "tool" {
		return []Completion{item}
	}
	command := item
	command.Label = "tool (command)"
	command.Detail = "a tool that runs a program"
	command.Snippet = commandSnippet
	return []Completion{item, command}
}

// bodySnippet returns the braces of a block with its required attributes, laid out as the formatter would.
func bodySnippet(declared *dsl.Block, label string) string {
	var required []dsl.Attribute
	width := 0
	for _, a := range declared.Attributes {
		if isRequired(declared, a) && fitsLabel(declared, label, a) {
			required = append(required, a)
			width = max(width, len(a.Name))
		}
	}
	switch {
	case len(required) > 0:
	case slices.Contains([]string{"server", "tool", "handler", "history", "audit", "telemetry"}, declared.Name):
		// These are often empty.
		return " {$0}"
	default:
		return " {\n  $0\n}"
	}
	var text strings.Builder
	text.WriteString(" {\n")
	for i, a := range required {
		// The first place is the label's.
		fmt.Fprintf(&text, "  %-*s = %s\n", width, a.Name, valueSnippet(a, i+2))
	}
	return text.String() + "}"
}

// valueSnippet returns a value of the attribute's type, with a place of this number for the author to fill in.
func valueSnippet(a dsl.Attribute, number int) string {
	place := func(text string) string {
		if text == "" {
			return fmt.Sprintf("$%d", number)
		}
		return fmt.Sprintf("${%d:%s}", number, text)
	}
	choices := fmt.Sprintf("${%d|%s|}", number, strings.Join(a.Choices, ","))
	switch {
	case a.List && a.Type == dsl.ValueString && !takesPatterns(&a):
		return `["` + place("") + `"]`
	case a.List:
		return "[" + place("") + "]"
	case len(a.Choices) > 0 && a.Type == dsl.ValueTypeName:
		return choices
	case len(a.Choices) > 0:
		return `"` + choices + `"`
	}
	switch a.Type {
	case dsl.ValueBool:
		// The default needs no writing, so the other value is the likely one.
		if a.Default == "true" {
			return place("false")
		}
		return place("true")
	case dsl.ValueReference:
		return a.RefersTo + "." + place("name")
	case dsl.ValueObject:
		return "{" + place("") + "}"
	case dsl.ValueString:
		return `"` + place("") + `"`
	case dsl.ValueSize, dsl.ValueDuration, dsl.ValueRate:
		return `"` + place(strings.Trim(exampleOf(a), `"`)) + `"`
	}
	return place(exampleOf(a))
}

// exampleOf returns a valid value that shows how one is written.
func exampleOf(a dsl.Attribute) string {
	if a.Default != "" {
		return a.Default
	}
	switch a.Type {
	case dsl.ValueSize:
		return `"1MiB"`
	case dsl.ValueDuration:
		return `"30s"`
	case dsl.ValueRate:
		return `"30/1m"`
	case dsl.ValueInteger, dsl.ValueNumber:
		return "1"
	case dsl.ValueTypeName:
		return "string"
	}
	return `""`
}
