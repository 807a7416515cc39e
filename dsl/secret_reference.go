package dsl

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A secret has no value until the server starts, so an expression can pass on a reference to it but compute nothing from it.
// This is checked in the syntax, because a function such as format would turn the reference into text without an error.

// checkSecretReferences reports each reference to a secret that is not passed on whole to an attribute that takes one.
// It returns whether there is none.
func (s *scope) checkSecretReferences(expression hcl.Expression, takesSecret bool) bool {
	ok := true
	for _, traversal := range expression.Variables() {
		if traversal.RootName() != secretBlock.name {
			continue
		}
		at := traversal.SourceRange()
		switch {
		case !takesSecret:
			s.problems.add(at, "Secret not allowed here",
				"A secret has no value until the server starts. It can be an upstream's token, or a value in the env of an exec or sandbox block.")
			ok = false
		case !passesOn(expression, at):
			s.problems.add(at, "Secret inside an expression",
				"A secret has no value until the server starts, so it cannot be part of a string or of a computation. Write the reference alone, without quotes.")
			ok = false
		}
	}
	return ok
}

// passesOn reports whether the reference at a position can only end up unchanged in the expression's value.
func passesOn(expression hcl.Expression, at hcl.Range) bool {
	switch e := expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return e.Traversal.SourceRange() == at
	case *hclsyntax.ParenthesesExpr:
		return passesOn(e.Expression, at)
	case *hclsyntax.ConditionalExpr:
		return passesOn(e.TrueResult, at) || passesOn(e.FalseResult, at)
	case *hclsyntax.ObjectConsExpr:
		return slices.ContainsFunc(e.Items, func(item hclsyntax.ObjectConsItem) bool { return passesOn(item.ValueExpr, at) })
	case *hclsyntax.FunctionCallExpr:
		return e.Name == "merge" && slices.ContainsFunc(e.Args, func(arg hclsyntax.Expression) bool { return passesOn(arg, at) })
	}
	return false
}
