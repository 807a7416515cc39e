// Package expr reads from the syntax of an expression what needs no evaluation.
package expr

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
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
