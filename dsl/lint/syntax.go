package lint

// This file reads values from the syntax, for the rules that must know where a value is written.

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/expr"
)

// located is an expression and its origin: the policy itself, or an import.
type located struct {
	expression hclsyntax.Expression
	// from names the import that has the expression. It is empty for one of the policy's own.
	from string
	// importedAt is where the policy refers to that import.
	importedAt hcl.Range
}

// part returns an expression that lies inside this one.
func (w located) part(expression hclsyntax.Expression) located {
	w.expression = expression
	return w
}

// place is always in the policy's own files, since its author cannot mend an imported one.
func (w located) place() hcl.Range {
	if w.from != "" {
		return w.importedAt
	}
	return w.expression.Range()
}

// localName names a local of an import, or of the policy if from is empty.
type localName struct{ from, name string }

// locals leads from a reference to the expression that gives its value.
type locals struct {
	declared map[localName]hclsyntax.Expression
	// followed has the result of each reference so far, so that a long chain of locals is walked once.
	followed map[localName]located
}

func newLocals(config *dsl.Config) *locals {
	l := &locals{declared: map[localName]hclsyntax.Expression{}, followed: map[localName]located{}}
	l.add("", config.Syntax)
	for _, imported := range config.Imports {
		l.add(imported.Name, imported.Syntax)
	}
	return l
}

func (l *locals) add(from string, blocks hclsyntax.Blocks) {
	for _, block := range blocks {
		if block.Type != "locals" {
			continue
		}
		for name, local := range block.Body.Attributes {
			l.declared[localName{from: from, name: name}] = local.Expr
		}
	}
}

// follow returns the expression behind parentheses, a lone "${…}" and references to locals.
func (l *locals) follow(w located) located {
	switch expression := w.expression.(type) {
	case *hclsyntax.ParenthesesExpr:
		return l.follow(w.part(expression.Expression))
	case *hclsyntax.TemplateWrapExpr:
		return l.follow(w.part(expression.Wrapped))
	case *hclsyntax.ScopeTraversalExpr:
		return l.followReference(w, stepsOf(expression.Traversal))
	}
	return w
}

// followReference returns the reference itself if it cannot tell where that leads.
func (l *locals) followReference(reference located, steps []string) located {
	var name localName
	var keys []string
	switch {
	case steps[0] == "local" && len(steps) >= 2:
		name = localName{from: reference.from, name: steps[1]}
		keys = steps[2:]
	case steps[0] == "import" && len(steps) >= 3:
		name = localName{from: steps[1], name: steps[2]}
		keys = steps[3:]
	}
	if l.declared[name] == nil {
		return reference
	}
	if _, isFollowed := l.followed[name]; !isFollowed {
		// A valid policy has no cycle of locals.
		l.followed[name] = l.follow(located{expression: l.declared[name], from: name.from})
	}
	value := l.followed[name]
	if name.from != "" {
		value.importedAt = reference.place()
	}
	for _, key := range keys {
		member := memberOf(value.expression, key)
		if member == nil {
			return reference
		}
		value = l.follow(value.part(member))
	}
	return value
}

// memberOf returns the value that an object is written to have for a key, or nil.
func memberOf(expression hclsyntax.Expression, key string) hclsyntax.Expression {
	object, isObject := expression.(*hclsyntax.ObjectConsExpr)
	if !isObject {
		return nil
	}
	var member hclsyntax.Expression
	for _, item := range object.Items {
		// The last of two equal keys counts.
		if text, isText := plainText(item.KeyExpr); isText && text == key {
			member = item.ValueExpr
		}
	}
	return member
}

// plainText returns the value of a string with no reference in it, or of an object's key that is such a string or a bare word.
func plainText(expression hclsyntax.Expression) (text string, ok bool) {
	if key, isKey := expression.(*hclsyntax.ObjectConsKeyExpr); isKey {
		if word := hcl.ExprAsKeyword(key); word != "" {
			return word, true
		}
		expression = key.Wrapped
	}
	value, ok := expr.PlainString(expression)
	if !ok {
		return "", false
	}
	return value.AsString(), true
}

// stepsOf returns the names in a reference: "local", "a" and "b" for local.a["b"]. A number gives "".
func stepsOf(traversal hcl.Traversal) []string {
	steps := make([]string, len(traversal))
	for i, step := range traversal {
		steps[i], _ = expr.StepName(step)
	}
	return steps
}

// textsIn returns the literal strings that the blocks have.
func textsIn(blocks hclsyntax.Blocks) map[string]bool {
	texts := map[string]bool{}
	visit(blocks, func(node hclsyntax.Node) {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
			texts[literal.Val.AsString()] = true
		}
	})
	return texts
}

// visit calls a function for every node of the blocks, and for an outer node before those inside it.
func visit(blocks hclsyntax.Blocks, call func(hclsyntax.Node)) {
	_ = hclsyntax.VisitAll(blocks, func(node hclsyntax.Node) hcl.Diagnostics {
		call(node)
		return nil
	})
}
