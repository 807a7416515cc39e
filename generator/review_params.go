package generator

import (
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// paramFacts returns a fact for each parameter, and for each field of an object after it, as in "pages.source".
func paramFacts(prefix string, params []policy.Param) factList {
	var facts factList
	for _, param := range params {
		name := prefix + param.Name
		phrases := append(typePhrases(param), constraintPhrases(param)...)
		if param.Description != "" {
			phrases = append(phrases, "described as "+markdown.Code(param.Description))
		}
		facts.add(markdown.Code(name), strings.Join(phrases, ", "))
		facts = append(facts, paramFacts(name+".", param.Fields)...)
	}
	return facts
}

// typePhrases says what the parameter is, and whether a call must give it.
func typePhrases(param policy.Param) []string {
	kind := param.Type.String()
	if param.List {
		kind = "list of " + kind
	}
	phrases := []string{kind}
	if param.Access == policy.Relink {
		phrases = append(phrases, "**added or removed**")
	} else if param.Access != policy.Read {
		phrases = append(phrases, "**written**")
	}
	if dsl.MayBeAbsent(param) {
		phrases = append(phrases, "optional")
	}
	if param.Default != "" {
		phrases = append(phrases, "default "+markdown.Code(string(param.Default)))
	}
	return phrases
}

// constraintPhrases says which values the parameter takes.
func constraintPhrases(param policy.Param) []string {
	var phrases []string
	if len(param.Enum) > 0 {
		phrases = append(phrases, "one of "+codeSpans(param.Enum))
	}
	if param.Min != "" {
		phrases = append(phrases, "at least "+string(param.Min))
	}
	if param.Max != "" {
		phrases = append(phrases, "at most "+string(param.Max))
	}
	if param.MaxLength > 0 {
		phrases = append(phrases, fmt.Sprintf("at most %d characters", param.MaxLength))
	}
	if param.Pattern != "" {
		phrases = append(phrases, "matches "+markdown.Code(param.Pattern))
	}
	if param.NotPattern != "" {
		phrases = append(phrases, "does not match "+markdown.Code(param.NotPattern))
	}
	hasPattern := param.Pattern != "" || param.NotPattern != ""
	if param.Type == policy.TypePath && hasPattern {
		phrases = append(phrases, "as it is spelled in the call and not by where it leads")
	}
	if param.AllowDash {
		phrases = append(phrases, "**may start with a dash**")
	}
	return phrases
}
