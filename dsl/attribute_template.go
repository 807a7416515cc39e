package dsl

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// templateAttribute holds a string that may have parameters in it. It is compiled into pieces, because no HCL runs in a server.
type templateAttribute struct{ *attribute }

func (t *blockType) template(name, help string) templateAttribute {
	return templateAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueString})}
}

func (a templateAttribute) read(b *body, params []policy.Param) policy.Word {
	written := b.syntax(a)
	if written == nil {
		return nil
	}
	return appendTemplate(b, nil, written.Expr, params)
}

// templatesAttribute holds a list of such strings.
type templatesAttribute struct{ *attribute }

func (t *blockType) templates(name, help string) templatesAttribute {
	return templatesAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueString, List: true})}
}

func (a templatesAttribute) read(b *body, params []policy.Param) []policy.Word {
	written := b.syntax(a)
	if written == nil {
		return nil
	}
	var words []policy.Word
	if !usesParam(written.Expr) {
		for i, item := range b.listValue(a, `"docs:///guide.md"`) {
			words = append(words, appendText(nil, templateText(b, item, b.rangeOfItem(a, i))))
		}
		return words
	}
	items, diagnostics := hcl.ExprList(written.Expr)
	if diagnostics.HasErrors() {
		b.reportInvalid(a, `With parameters it must be written as a list, as in ["docs:///${param.page}.md"].`)
	}
	for _, item := range items {
		words = append(words, appendTemplate(b, nil, item, params))
	}
	return words
}

// appendTemplate adds the pieces of an expression to a word. What has no parameter in it is evaluated now.
func appendTemplate(b *body, word policy.Word, expression hcl.Expression, params []policy.Param) policy.Word {
	if !usesParam(expression) {
		return appendText(word, templateText(b, b.evaluate(expression), expression.Range()))
	}
	inner := unwrap(expression)
	if template, ok := inner.(*hclsyntax.TemplateExpr); ok {
		for _, part := range template.Parts {
			word = appendTemplate(b, word, part, params)
		}
		return word
	}
	name, ok := paramNameIn(inner)
	if !ok {
		b.problems.add(expression.Range(), "Unsupported use of a parameter",
			"No HCL runs in a server, so a parameter cannot be in a function, a condition or a loop. Write ${param.x} alone.")
		return word
	}
	param, _ := b.findParam(params, name, inner.Range())
	return append(word, policy.Piece{Param: param.Name})
}

// templateText returns a string, a number or a bool as text. It reports any other value.
func templateText(b *body, value cty.Value, at hcl.Range) string {
	text, ok := b.asText(value)
	if !ok {
		b.problems.add(at, "Invalid text", "It must be a string, a number or a bool.")
	}
	return text
}
