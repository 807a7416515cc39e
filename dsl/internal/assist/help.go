package assist

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	readonlyHelp        = "The mode that writes nothing. It is the default unless the policy names another, and the only one if there is no `mode` block."
	environmentNameHelp = "The name of the environment that is being built, or `\"\"` if the policy has none."
	presetHelp          = "A list of patterns that comes with fencegen."
)

// paragraphs joins the pieces of Markdown that are not empty.
func paragraphs(pieces ...string) string {
	return strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), "\n\n")
}

// manualLink matches a link to a page of the manual. Its groups are the text and the page.
var manualLink = regexp.MustCompile(`\[([^\[\]]+)\]\(([\w-]+\.md(?:#[\w-]+)?)\)`)

// withoutLinks replaces each link to the manual with its text, and names the pages at the end.
// Such a link is relative, so in an editor it would lead into the author's own folder.
func withoutLinks(help string) string {
	var pages []string
	for _, link := range manualLink.FindAllStringSubmatch(help, -1) {
		pages = append(pages, "docs/"+link[2])
	}
	if len(pages) == 0 {
		return help
	}
	return paragraphs(manualLink.ReplaceAllString(help, "$1"), "In the manual: "+codeList(pages))
}

func codeList(texts []string) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = markdown.Code(text)
	}
	return strings.Join(spans, ", ")
}

func blockHelp(declared *dsl.Block) string {
	header := declared.Name
	if declared.Label != "" {
		header += " " + quote(declared.Label)
	}
	choices := ""
	if len(declared.LabelChoices) > 0 {
		choices = "The " + declared.Label + " is one of " + codeList(declared.LabelChoices) + "."
	}
	return paragraphs(markdown.Code(header)+" block", choices, withoutLinks(declared.Help))
}

func attributeHelp(declared *dsl.Attribute) string {
	heading := markdown.Code(declared.Name) + ": " + typeName(declared)
	var facts []string
	if len(declared.Choices) > 0 && declared.Type == dsl.ValueString {
		choices := make([]string, len(declared.Choices))
		for i, choice := range declared.Choices {
			choices[i] = quote(choice)
		}
		facts = append(facts, "One of "+codeList(choices)+".")
	} else if len(declared.Choices) > 0 {
		// The help of a type goes on from its choices.
		heading = markdown.Code(declared.Name) + ": " + codeList(declared.Choices)
	}
	if declared.Default != "" {
		facts = append(facts, "Default: "+markdown.Code(declared.Default)+".")
	}
	if declared.Min != "" {
		facts = append(facts, "At least "+markdown.Code(declared.Min)+".")
	}
	if declared.Max != "" {
		facts = append(facts, "At most "+markdown.Code(declared.Max)+".")
	}
	return paragraphs(heading, strings.Join(facts, " "), withoutLinks(declared.Help))
}

// typeName names the type of an attribute in plain words, such as "list of root".
func typeName(declared *dsl.Attribute) string {
	text := string(declared.Type)
	if declared.RefersTo != "" {
		text = declared.RefersTo
	}
	if declared.List {
		text = "list of " + text
	}
	if declared.Alternative != "" {
		text += " or " + strings.ReplaceAll(declared.Alternative, "`", "")
	}
	return text
}

func builtinHelp(builtin *policy.Builtin) string {
	return paragraphs("The built-in "+markdown.Code(builtin.Name)+".", markdown.Text(builtin.Description), paramsHelp(builtin.Params))
}

func paramsHelp(params []policy.Param) string {
	if len(params) == 0 {
		return ""
	}
	names := make([]string, len(params))
	for i, param := range params {
		names[i] = param.Name
	}
	return "Parameters: " + codeList(names) + "."
}

func namespaceHelp(namespace string) string {
	switch namespace {
	case "preset":
		return presetHelp
	case "param":
		return "A parameter of this tool or prompt, with the value that a call gives it."
	}
	return withoutLinks(blockIn(anyFile(), keywordOf(namespace)).Help)
}
