package assist

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// completeValue offers what fits the attribute, and then what can start any expression.
func (r *request) completeValue() []Completion {
	declared := r.in.attribute.declared
	switch {
	case declared != nil && declared.Type == dsl.ValueTypeName:
		return r.typeNames(declared)
	case r.in.block.keyword.text == "import":
		// A source is a plain string.
		return nil
	case r.kindAt(r.next) == hclsyntax.TokenDot:
		return r.namespaceNames()
	case r.kindAt(r.next) == hclsyntax.TokenOParen:
		return functionNames(false)
	}
	return slices.Concat(r.fittingValues(declared), r.loopVariables(), r.namespaceNames(), functionNames(true))
}

// fittingValues offers whole values of the attribute's own type. Declared is nil for a local.
func (r *request) fittingValues(declared *dsl.Attribute) []Completion {
	switch {
	case r.in.inString:
		return r.fittingReferences()
	case r.isComparison(r.previous):
		return quoted(r.texts(r.in, r.previous))
	case declared == nil:
		return nil
	case r.in.kind == frameObject:
		return r.fittingReferences()
	}
	items := slices.Concat(r.fittingReferences(), literals(declared), quoted(r.texts(r.in, r.previous)))
	if !declared.List || r.in.kind == frameList {
		return items
	}
	// An item needs a list around it.
	for i := range items {
		items[i].Text = "[" + items[i].Text + "]"
	}
	if takesPatterns(declared) {
		items = append(items, references(r.members(r.in, []string{"preset"}))...)
	}
	return append(items, Completion{Label: "[]", Kind: KindValue, Detail: typeName(declared), Text: "[]", Snippet: "[$0]"})
}

// literals offers true and false for a flag, and the default of a number, a size or the like.
func literals(declared *dsl.Attribute) []Completion {
	switch {
	case declared.Type == dsl.ValueBool:
		return plainValues("true", "false")
	case declared.Default == "" || declared.List || len(declared.Choices) > 0:
		return nil
	}
	return []Completion{{Label: declared.Default, Kind: KindValue, Detail: "the default", Text: declared.Default}}
}

// texts offers the strings that may follow the token at an index, without quotes.
func (r *request) texts(in *frame, previous int) []Completion {
	if r.isComparison(previous) {
		return r.comparedTexts(in, previous)
	}
	if in.attribute == nil || in.attribute.declared == nil || in.inString {
		return nil
	}
	declared := in.attribute.declared
	switch {
	case in.isIn("tool", "builtin"):
		return builtinNames()
	case in.holdsURIs():
		return r.uriStarts()
	case in.isIn("sandbox", "toolchains"):
		return plainValues(policy.Toolchains()...)
	case declared.Type == dsl.ValueString:
		return plainValues(declared.Choices...)
	case strings.HasPrefix(declared.Alternative, "`\""):
		return plainValues(strings.Trim(declared.Alternative, "`\""))
	}
	return nil
}

func (r *request) isComparison(i int) bool {
	return r.kindAt(i) == hclsyntax.TokenEqualOp || r.kindAt(i) == hclsyntax.TokenNotEqual
}

// comparedTexts offers the names of the environments, if the operator at an index follows environment.name.
func (r *request) comparedTexts(in *frame, operator int) []Completion {
	left, ok := r.referenceFrom(operator - 3)
	if !ok || !slices.Equal(left.path, []string{"environment", "name"}) || !r.canSee(in, "environment") {
		return nil
	}
	var names []string
	for _, m := range r.topLevelMembers("environment") {
		if hclsyntax.ValidIdentifier(m.name()) {
			names = append(names, m.name())
		}
	}
	return plainValues(names...)
}

// typeNames offers the types of a parameter, or those of HCL for an attribute that has no choices.
func (r *request) typeNames(declared *dsl.Attribute) []Completion {
	if r.in.block.isInPrompt() {
		return plainValues(promptParamTypes...)
	}
	simple := declared.Choices
	collections := []string{"list"}
	if len(simple) == 0 {
		simple = []string{"string", "number", "bool", "any"}
		collections = []string{"list", "set", "map"}
	} else if r.in.kind != frameAttribute {
		// A list of lists is no type of a parameter.
		collections = nil
	}
	found := plainValues(simple...)
	for _, name := range collections {
		item := Completion{Label: name, Kind: KindValue, Text: name}
		if r.kindAt(r.next) != hclsyntax.TokenOParen {
			item.Text = name + "(string)"
			item.Snippet = name + "(${1:string})"
		}
		found = append(found, item)
	}
	return found
}

// loopVariables offers the variables of each "for" around the cursor.
func (r *request) loopVariables() []Completion {
	var found []Completion
	for l := r.tokens[r.previous].loop; l != nil; l = l.outer {
		for _, name := range l.variables {
			found = append(found, Completion{Label: name, Kind: KindReference, Detail: "variable of for", Text: name})
		}
	}
	return found
}
