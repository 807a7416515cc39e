package dsl

// This file has what argv and a prompt's texts share. Both are compiled into a [policy.Word], because no HCL runs in a server.

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// paramNameIn returns "x" if the expression is just param.x. The expression must use a parameter.
func paramNameIn(expression hcl.Expression) (name string, ok bool) {
	reference, ok := expression.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(reference.Traversal) != 2 {
		return "", false
	}
	return nameInNamespace(reference.Traversal), true
}

// findParam returns the named parameter. If there is none, it reports the reference at a position and returns false.
func (b *body) findParam(params []policy.Param, name string, at hcl.Range) (policy.Param, bool) {
	for _, param := range params {
		if param.Name == name {
			return param, true
		}
	}
	b.problems.add(at, "Unknown parameter "+quoted(name), "%s", Suggest(name, paramNames(params)))
	return policy.Param{}, false
}

// asText returns a string, a number or a bool as text, and false for any other value.
// An unknown value counts as empty text, since its mistake has been reported.
func (b *body) asText(value cty.Value) (text string, ok bool) {
	if !value.IsKnown() {
		return "", true
	}
	converted, err := convert.Convert(value, cty.String)
	if err != nil || converted.IsNull() {
		return "", false
	}
	return b.doc.standIns.restore(converted.AsString()), true
}

// usesParam reports whether the expression refers to a parameter anywhere.
func usesParam(expression hcl.Expression) bool {
	return slices.ContainsFunc(expression.Variables(), func(t hcl.Traversal) bool { return t.RootName() == paramBlock.name })
}

// unwrap takes off parentheses, and the quotes of "${param.x}".
func unwrap(expression hcl.Expression) hcl.Expression {
	switch wrapper := expression.(type) {
	case *hclsyntax.ParenthesesExpr:
		return unwrap(wrapper.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return unwrap(wrapper.Wrapped)
	}
	return expression
}

// appendText adds literal text to a word, joined to the last piece if that is text too.
func appendText(word policy.Word, text string) policy.Word {
	if text == "" {
		return word
	}
	if last := len(word) - 1; last >= 0 && word[last].Param == "" {
		word[last].Text += text
		return word
	}
	return append(word, policy.Piece{Text: text})
}

func paramNames(params []policy.Param) []string {
	var names []string
	for _, param := range params {
		names = append(names, param.Name)
	}
	return names
}
