package lint

// This file finds the names that environment.name is compared with, and that it never has.

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

// comparisons is one search of a policy for comparisons with environment.name.
type comparisons struct {
	review *review
	locals *locals
	// environments has the name of each build. In a policy with no environment that is "".
	environments []string
	// keysRead has each key that a reference names, as "default" in local.limits.default.
	keysRead map[string]bool
}

func checkUnknownEnvironments(r *review) {
	if !r.config.Referenced["environment.name"] {
		return
	}
	c := comparisons{review: r, locals: newLocals(r.config), keysRead: map[string]bool{}}
	for _, b := range r.builds {
		c.environments = append(c.environments, b.Environment)
	}
	var candidates []hclsyntax.Node
	// shadowed is the latest for expression in which a word such as "environment" has a meaning of its own.
	var shadowed hcl.Range
	visit(r.config.Syntax, func(node hclsyntax.Node) {
		switch node := node.(type) {
		case *hclsyntax.ForExpr:
			if (isFollowedWord(node.KeyVar) || isFollowedWord(node.ValVar)) && !shadowed.Overlaps(node.Range()) {
				shadowed = node.Range()
			}
		case *hclsyntax.ScopeTraversalExpr:
			for _, key := range stepsOf(node.Traversal)[min(2, len(node.Traversal)):] {
				c.keysRead[key] = true
			}
		case *hclsyntax.BinaryOpExpr, *hclsyntax.FunctionCallExpr, *hclsyntax.IndexExpr:
			if !shadowed.Overlaps(node.Range()) {
				candidates = append(candidates, node)
			}
		}
	})
	for _, node := range candidates {
		c.check(node)
	}
}

func isFollowedWord(word string) bool {
	return word == "environment" || word == "local" || word == "import"
}

func (c comparisons) check(node hclsyntax.Node) {
	switch node := node.(type) {
	case *hclsyntax.BinaryOpExpr:
		if node.Op == hclsyntax.OpEqual || node.Op == hclsyntax.OpNotEqual {
			c.compare(node.LHS, node.RHS)
			c.compare(node.RHS, node.LHS)
		}
	case *hclsyntax.FunctionCallExpr:
		if node.Name == "contains" && len(node.Args) == 2 {
			c.compare(node.Args[1], node.Args[0])
		}
	case *hclsyntax.IndexExpr:
		c.compare(node.Key, node.Collection)
	}
}

// compare does nothing unless subject is the environment's name. other is a name, a list of names, or an object with names for keys.
func (c comparisons) compare(subject, other hclsyntax.Expression) {
	known := c.valuesOf(located{expression: subject})
	if known == nil {
		return
	}
	names := c.namesIn(located{expression: other}, map[hclsyntax.Expression]bool{})
	isKnown := func(name located) bool {
		text, isText := plainText(name.expression)
		return isText && slices.Contains(known, text)
	}
	anyIsKnown := slices.ContainsFunc(names, isKnown)
	for _, name := range names {
		text, isText := plainText(name.expression)
		switch {
		case !isText:
			c.checkReference(name)
		case text == "" || isKnown(name):
			// "" is how a policy asks whether it has environments, and is no misspelling.
		case name.from == "":
			c.review.reportWorded(name.place(), describeUnknownEnvironment(text, "", known))
		case !anyIsKnown || slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, text) }):
			// An imported list is for many policies, and each has only some of its environments.
			c.review.reportWorded(name.place(), describeUnknownEnvironment(text, name.from, known))
		}
	}
}

// valuesOf returns the value that an expression has in each build, if that is the environment's name in some letter case. Otherwise it returns nil.
func (c comparisons) valuesOf(w located) []string {
	w = c.locals.follow(w)
	switch expression := w.expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		if slices.Equal(stepsOf(expression.Traversal), []string{"environment", "name"}) {
			return c.environments
		}
	case *hclsyntax.FunctionCallExpr:
		change := caseFunctions[expression.Name]
		if change == nil || len(expression.Args) != 1 {
			return nil
		}
		var values []string
		for _, value := range c.valuesOf(w.part(expression.Args[0])) {
			values = append(values, change(value))
		}
		return values
	}
	return nil
}

var caseFunctions = map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper}

// namesIn returns the items of a list, the keys of an object, or else the value itself.
// seen keeps locals that use each other many times from multiplying the work.
func (c comparisons) namesIn(w located, seen map[hclsyntax.Expression]bool) []located {
	w = c.locals.follow(w)
	if seen[w.expression] {
		return nil
	}
	seen[w.expression] = true
	var parts []hclsyntax.Expression
	switch expression := w.expression.(type) {
	case *hclsyntax.TupleConsExpr:
		parts = expression.Exprs
	case *hclsyntax.FunctionCallExpr:
		if slices.Contains([]string{"concat", "flatten", "merge"}, expression.Name) {
			parts = expression.Args
		}
	case *hclsyntax.ObjectConsExpr:
		for _, item := range expression.Items {
			// A key that is also read by its name, as a fallback is, need not be an environment's.
			if key, _ := plainText(item.KeyExpr); !c.keysRead[key] {
				parts = append(parts, item.KeyExpr)
			}
		}
	default:
		return []located{w}
	}
	var names []located
	for _, part := range parts {
		names = append(names, c.namesIn(w.part(part), seen)...)
	}
	return names
}

// checkReference reports environment.prod where "prod" is meant. A reference is equal to no text.
func (c comparisons) checkReference(w located) {
	reference, isReference := w.expression.(*hclsyntax.ScopeTraversalExpr)
	if !isReference {
		return
	}
	steps := stepsOf(reference.Traversal)
	if len(steps) == 2 && steps[0] == "environment" && steps[1] != "name" {
		c.review.reportWorded(w.place(), wording{
			message: fmt.Sprintf("environment.name is compared with environment.%s, which is a block and not its name.", steps[1]),
			fix:     fmt.Sprintf("Write %q.", steps[1]),
		})
	}
}

// describeUnknownEnvironment takes the name of the import that the text is from, or "".
func describeUnknownEnvironment(text, from string, known []string) wording {
	shown := fmt.Sprintf("%.60q", text)
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		// The syntax has stand-ins for some of those characters, and others look just like ASCII.
		shown = "a name that is not ASCII"
	}
	fix := ""
	if from != "" {
		shown += fmt.Sprintf(" from import %q", from)
		fix = "Give the environment the name that the import expects, or compare with a name of the policy's own."
	}
	if known[0] == "" {
		return wording{
			message: fmt.Sprintf(`environment.name is compared with %s, but the policy declares no environment, so the name is always "".`, shown),
			fix:     "Declare an environment block for each build, or remove the comparison.",
		}
	}
	return wording{
		message: fmt.Sprintf("environment.name is compared with %s, which it never is. %s", shown, dsl.Suggest(text, known)),
		fix:     fix,
	}
}
