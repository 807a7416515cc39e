// Package expr reads from the syntax of an expression what needs no evaluation, and writes a compiled one back.
package expr

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// StepName returns "root" and "work" for the steps of root.work and of root["work"]. A step such as [0] has no name.
func StepName(step hcl.Traverser) (name string, ok bool) {
	switch step := step.(type) {
	case hcl.TraverseRoot:
		return step.Name, true
	case hcl.TraverseAttr:
		return step.Name, true
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String {
			return step.Key.AsString(), true
		}
	}
	return "", false
}

// PlainString returns the value of a string that has no reference or directive in it, and whether the expression is one.
func PlainString(expression hcl.Expression) (cty.Value, bool) {
	text, ok := expression.(*hclsyntax.TemplateExpr)
	if !ok || !text.IsStringLiteral() {
		return cty.NilVal, false
	}
	value, _ := text.Parts[0].Value(nil) // A literal cannot fail.
	return value, true
}

// Template writes a word as the inside of an HCL string, such as --max-count=${param.n}.
func Template(word policy.Word) string {
	written := word.String()
	text, err := strconv.Unquote(written)
	if err != nil {
		// A word that is only a parameter is written without quotes.
		return "${" + written + "}"
	}
	return text
}
