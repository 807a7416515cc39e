package dsl

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// argvCompiler turns the elements of argv into data, because no HCL runs in a server.
// An expression that uses no parameter is evaluated now. One that does must have one of these shapes:
//
//	param.x                      a [policy.Word] of one [policy.Piece]
//	"--x=${param.x}"             a Word of several Pieces
//	["-x", param.x]              a [policy.Arg] of several Words, which are passed or dropped together
//	param.flag ? "--x" : "--y"   an Arg with If, and an Arg with Unless
type argvCompiler struct {
	// body is the exec block.
	body   *body
	params []policy.Param
}

// element compiles one element of argv.
func (c argvCompiler) element(element hcl.Expression) []policy.Arg {
	var args []policy.Arg
	conditional, isConditional := unwrap(element).(*hclsyntax.ConditionalExpr)
	switch {
	case !usesParam(element):
		for _, word := range c.words(element) {
			args = append(args, policy.Arg{Words: []policy.Word{word}})
		}
	case !isConditional:
		args = []policy.Arg{{Words: c.words(element)}}
	case usesParam(conditional.Condition):
		args = c.conditionalOnParam(conditional)
	case c.isTrue(conditional.Condition):
		return c.element(conditional.TrueResult)
	default:
		return c.element(conditional.FalseResult)
	}
	// A null or an empty list has no words.
	return slices.DeleteFunc(args, func(arg policy.Arg) bool { return len(arg.Words) == 0 })
}

// conditionalOnParam compiles "param.flag ? a : b" and "!param.flag ? a : b".
func (c argvCompiler) conditionalOnParam(conditional *hclsyntax.ConditionalExpr) []policy.Arg {
	condition := unwrap(conditional.Condition)
	ifTrue := conditional.TrueResult
	ifFalse := conditional.FalseResult
	if not, ok := condition.(*hclsyntax.UnaryOpExpr); ok && not.Op == hclsyntax.OpLogicalNot {
		condition = unwrap(not.Val)
		ifTrue, ifFalse = ifFalse, ifTrue
	}
	flag, ok := c.param(condition)
	if ok && (flag.Type != policy.TypeBool || flag.List) {
		c.body.problems.add(condition.Range(), "Invalid condition", "It must be a bool parameter. An absent parameter drops its element without one.")
	}
	return []policy.Arg{
		{If: flag.Name, Words: c.words(ifTrue)},
		{Unless: flag.Name, Words: c.words(ifFalse)},
	}
}

// isTrue evaluates a condition that uses no parameter.
func (c argvCompiler) isTrue(condition hcl.Expression) bool {
	value, err := convert.Convert(c.body.evaluate(condition), cty.Bool)
	if err != nil || value.IsNull() {
		c.body.problems.add(condition.Range(), "Invalid condition", "It must be true or false.")
		return false
	}
	return value.IsKnown() && value.True()
}

// words compiles a value, a parameter, a template, or a list of these.
func (c argvCompiler) words(expression hcl.Expression) []policy.Word {
	if !usesParam(expression) {
		return c.literalWords(c.body.evaluate(expression), expression.Range())
	}
	switch expression := unwrap(expression).(type) {
	case *hclsyntax.TupleConsExpr:
		var words []policy.Word
		for _, item := range expression.Exprs {
			words = append(words, c.words(item)...)
		}
		return words
	case *hclsyntax.TemplateExpr:
		return []policy.Word{c.template(expression)}
	default:
		param, _ := c.param(expression)
		return []policy.Word{{policy.Piece{Param: param.Name}}}
	}
}

// literalWords flattens a value into words, and drops its nulls.
func (c argvCompiler) literalWords(value cty.Value, at hcl.Range) []policy.Word {
	if !isPresent(value) {
		return nil
	}
	if t := value.Type(); !t.IsListType() && !t.IsTupleType() {
		return []policy.Word{{policy.Piece{Text: c.literalText(value, at)}}}
	}
	var words []policy.Word
	for _, item := range value.AsValueSlice() {
		words = append(words, c.literalWords(item, at)...)
	}
	return words
}

// literalText returns a string, a number or a bool as text. It reports any other value.
func (c argvCompiler) literalText(value cty.Value, at hcl.Range) string {
	text, ok := c.body.asText(value)
	if !ok || strings.Contains(text, "\x00") {
		c.body.problems.add(at, "Invalid argv element", "It must be text with no NUL character. To start in a root, set dir.")
		return ""
	}
	return text
}

// template compiles a string with parameters in it.
func (c argvCompiler) template(template *hclsyntax.TemplateExpr) policy.Word {
	var word policy.Word
	lists := 0
	for i, part := range template.Parts {
		if !usesParam(part) {
			word = appendText(word, c.literalText(c.body.evaluate(part), part.Range()))
			continue
		}
		param, ok := c.param(unwrap(part))
		if param.List {
			lists++
		}
		if ok && isOnlyDashes(word) && isFreeText(param) {
			c.body.problems.add(part.Range(), "The caller would choose an option",
				"Give the parameter an enum or a pattern, or make it an integer. Set allow_dash = true if any option is meant.")
		}
		isLast := i == len(template.Parts)-1
		if param.Type == policy.TypePath && !isLast {
			c.body.problems.add(part.Range(), "Text after a path",
				"The command would get another path than the guard checked. End the element with the path.")
		}
		word = append(word, policy.Piece{Param: param.Name})
	}
	if lists > 1 {
		c.body.problems.add(template.Range(), "Several lists in one element", "An element is repeated for each item of one list. Split it.")
	}
	return word
}

// isOnlyDashes reports whether the word so far is "-" or "--", so that what follows is the name of an option.
func isOnlyDashes(word policy.Word) bool {
	return len(word) == 1 && word[0].Param == "" && strings.Trim(word[0].Text, "-") == ""
}

// isFreeText reports whether a caller may send any string, though the policy has not said that an option is meant.
func isFreeText(p policy.Param) bool {
	return p.Type == policy.TypeString && !p.AllowDash && len(p.Enum) == 0 && p.Pattern == ""
}

// param returns the parameter that an expression such as param.x names. It reports any other expression, and returns false.
func (c argvCompiler) param(expression hcl.Expression) (policy.Param, bool) {
	name, ok := paramNameIn(expression)
	if !ok {
		c.body.problems.add(expression.Range(), "Unsupported use of a parameter",
			`No HCL runs in a server. Write param.x, "--x=${param.x}", ["-x", param.x], or a whole element param.flag ? "--x" : null.`)
		return policy.Param{}, false
	}
	return c.body.findParam(c.params, name, expression.Range())
}
