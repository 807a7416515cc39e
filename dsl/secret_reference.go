package dsl

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A secret has no value until the server starts, so an expression can pass on a reference to it but compute nothing from it.
// This is checked in the syntax, because a function such as format would turn the reference into text without an error.

// checkSecretReferences reports each reference to a secret that is not passed on whole to an attribute that takes one.
// It returns whether there is none.
func (s *scope) checkSecretReferences(expression hcl.Expression, takesSecret bool) bool {
	passedOn := map[hcl.Range]bool{}
	if takesSecret {
		addPassedOn(passedOn, expression)
	}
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
		case !passedOn[at]:
			s.problems.add(at, "Secret inside an expression",
				"A secret has no value until the server starts, so it cannot be part of a string or of a computation. Write the reference alone, without quotes.")
			ok = false
		}
	}
	return ok
}

// addPassedOn adds the positions of the references that can only end up unchanged in the expression's value.
func addPassedOn(positions map[hcl.Range]bool, expression hcl.Expression) {
	switch e := expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		positions[e.Traversal.SourceRange()] = true
	case *hclsyntax.ParenthesesExpr:
		addPassedOn(positions, e.Expression)
	case *hclsyntax.ConditionalExpr:
		addPassedOn(positions, e.TrueResult)
		addPassedOn(positions, e.FalseResult)
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			addPassedOn(positions, item.ValueExpr)
		}
	case *hclsyntax.FunctionCallExpr:
		if e.Name == "merge" {
			for _, arg := range e.Args {
				addPassedOn(positions, arg)
			}
		}
	}
}
