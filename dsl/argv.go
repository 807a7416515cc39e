package dsl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// argvCompiler turns the syntax of argv into data. What names no parameter is
// evaluated now; what does must have one of a few shapes, since no HCL runs in a server.
type argvCompiler struct {
	*body
	params []policy.Param
}

func (b *body) decodeArgv(e *policy.Exec, params []policy.Param) {
	attribute := b.content.Attributes["argv"]
	if attribute == nil {
		b.require("argv", `["git", "status"]`)
		return
	}
	c := argvCompiler{b, params}
	var args []policy.Arg
	elements, _ := hcl.ExprList(attribute.Expr)
	if !namesParam(attribute.Expr) {
		if value := b.value("argv"); value.IsKnown() && (value.IsNull() || value.Type().IsPrimitiveType()) {
			b.invalid("argv", `There is no shell to split a line. Write a list, as in ["git", "status"].`)
		}
		elements = []hcl.Expression{attribute.Expr}
	} else if elements == nil {
		b.invalid("argv", `With parameters it must be written as a list, as in ["git", "show", param.revision]. A list inside it is flattened.`)
	}
	for _, element := range elements {
		args = append(args, c.args(element)...)
	}
	switch {
	case !b.sound():
	case len(args) == 0 || !isLiteral(args[0]) || args[0].Words[0][0].Text == "":
		b.problems.add(b.itemAt("argv", 0), "The program must be a literal", `A caller must not choose what runs. Start argv with its name, as in ["git", …].`)
	case commandLine.MatchString(args[0].Words[0][0].Text):
		b.problems.add(b.itemAt("argv", 0), "Invalid argv", `There is no shell to split a line. Give each word an element, as in ["git", "status"].`)
	default:
		e.Program, e.Args = args[0].Words[0][0].Text, args[1:]
		c.checkAllUsed(attribute.Expr)
	}
}

// commandLine is a bare name and then more. A path may hold a space.
var commandLine = regexp.MustCompile(`^[\w.-]+ `)

func isLiteral(arg policy.Arg) bool {
	return arg.If == "" && arg.Unless == "" && len(arg.Words) == 1 && len(arg.Words[0]) == 1 && arg.Words[0][0].Param == ""
}

func namesParam(expression hcl.Expression) bool {
	return slices.ContainsFunc(expression.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "param" })
}

func (c argvCompiler) checkAllUsed(argv hcl.Expression) {
	used := map[string]bool{}
	for _, traversal := range argv.Variables() {
		used[traversal.RootName()+"."+secondStep(traversal)] = true
	}
	for _, param := range c.params {
		if !used["param."+param.Name] {
			at := c.build.Range(strings.TrimSuffix(c.address, "exec") + "param." + param.Name)
			c.problems.add(at, "Unused parameter "+quoted(param.Name), "Put param.%s in argv, or remove it.", param.Name)
		}
	}
}

// bare takes off parentheses, and the quotes of "${param.x}".
func bare(expression hcl.Expression) hcl.Expression {
	switch wrapper := expression.(type) {
	case *hclsyntax.ParenthesesExpr:
		return bare(wrapper.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return bare(wrapper.Wrapped)
	}
	return expression
}

// args compiles one element of argv.
func (c argvCompiler) args(element hcl.Expression) []policy.Arg {
	var args []policy.Arg
	choice, isChoice := bare(element).(*hclsyntax.ConditionalExpr)
	switch {
	case !namesParam(element):
		for _, word := range c.words(element) {
			args = append(args, policy.Arg{Words: []policy.Word{word}})
		}
	case !isChoice:
		args = []policy.Arg{{Words: c.words(element)}}
	case !namesParam(choice.Condition):
		if c.holds(choice.Condition) {
			return c.args(choice.TrueResult)
		}
		return c.args(choice.FalseResult)
	default:
		condition, then, otherwise := bare(choice.Condition), choice.TrueResult, choice.FalseResult
		if not, ok := condition.(*hclsyntax.UnaryOpExpr); ok && not.Op == hclsyntax.OpLogicalNot {
			condition, then, otherwise = bare(not.Val), otherwise, then
		}
		flag := c.param(condition)
		if flag.Name != "" && (flag.Type != policy.TypeBool || flag.List) {
			c.problems.add(condition.Range(), "Invalid condition", "It must be a bool parameter. An absent parameter drops its element without one.")
		}
		args = []policy.Arg{{If: flag.Name, Words: c.words(then)}, {Unless: flag.Name, Words: c.words(otherwise)}}
	}
	return slices.DeleteFunc(args, func(arg policy.Arg) bool { return len(arg.Words) == 0 })
}

func (c argvCompiler) words(expression hcl.Expression) []policy.Word {
	if !namesParam(expression) {
		return c.literals(c.known(expression), expression.Range())
	}
	switch expression := bare(expression).(type) {
	case *hclsyntax.TupleConsExpr:
		var words []policy.Word
		for _, item := range expression.Exprs {
			words = append(words, c.words(item)...)
		}
		return words
	case *hclsyntax.TemplateExpr:
		return []policy.Word{c.template(expression)}
	default:
		return []policy.Word{{{Param: c.param(expression).Name}}}
	}
}

func (c argvCompiler) literals(value cty.Value, at hcl.Range) []policy.Word {
	var words []policy.Word
	switch kind := value.Type(); {
	case !value.IsKnown() || value.IsNull():
	case kind.IsListType() || kind.IsTupleType():
		for _, item := range value.AsValueSlice() {
			words = append(words, c.literals(item, at)...)
		}
	default:
		words = []policy.Word{{{Text: c.literal(value, at)}}}
	}
	return words
}

func (c argvCompiler) literal(value cty.Value, at hcl.Range) string {
	text, err := convert.Convert(value, cty.String)
	switch {
	case !value.IsKnown():
	case err != nil || text.IsNull() || strings.Contains(text.AsString(), "\x00"):
		c.problems.add(at, "Invalid argv element", "It must be text with no NUL character. To start in a root, set dir.")
	default:
		return c.standIns.restore(text.AsString())
	}
	return ""
}

func (c argvCompiler) template(template *hclsyntax.TemplateExpr) policy.Word {
	var word policy.Word
	lists := 0
	for i, part := range template.Parts {
		if !namesParam(part) {
			text := c.literal(c.known(part), part.Range())
			if last := len(word) - 1; last >= 0 && word[last].Param == "" {
				word[last].Text += text
			} else if text != "" {
				word = append(word, policy.Piece{Text: text})
			}
			continue
		}
		param := c.param(bare(part))
		if param.List {
			lists++
		}
		if len(word) == 1 && word[0].Param == "" && strings.Trim(word[0].Text, "-") == "" && param.Name != "" && param.Type == policy.TypeString &&
			!param.AllowDash && len(param.Enum) == 0 && param.Pattern == "" {
			c.problems.add(part.Range(), "The caller would choose an option", "Give the parameter an enum or a pattern, or make it an integer. Set allow_dash = true if any option is meant.")
		}
		if param.Type == policy.TypePath && i < len(template.Parts)-1 {
			c.problems.add(part.Range(), "Text after a path", "The command would get another path than the guard checked. End the element with the path.")
		}
		word = append(word, policy.Piece{Param: param.Name})
	}
	if lists > 1 {
		c.problems.add(template.Range(), "Several lists in one element", "An element is repeated for each item of one list. Split it.")
	}
	return word
}

// param returns the parameter that the expression is, or reports it and returns a zero one.
func (c argvCompiler) param(expression hcl.Expression) policy.Param {
	reference, ok := expression.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(reference.Traversal) != 2 {
		c.problems.add(expression.Range(), "Unsupported use of a parameter",
			`No HCL runs in a server. Write param.x, "--x=${param.x}", ["-x", param.x], or a whole element param.flag ? "--x" : null.`)
		return policy.Param{}
	}
	name := secondStep(reference.Traversal)
	var names []string
	for _, param := range c.params {
		if names = append(names, param.Name); param.Name == name {
			return param
		}
	}
	c.problems.add(expression.Range(), "Unknown parameter "+quoted(name), "%s", Suggest(name, names))
	return policy.Param{}
}

// known evaluates a part of argv, and marks the block if that fails.
func (c argvCompiler) known(expression hcl.Expression) cty.Value {
	value := c.eval(expression)
	if !value.IsKnown() {
		c.values["argv"] = unsound
	}
	return value
}

func (c argvCompiler) holds(condition hcl.Expression) bool {
	value, err := convert.Convert(c.known(condition), cty.Bool)
	if err != nil || value.IsNull() {
		c.problems.add(condition.Range(), "Invalid condition", "It must be true or false.")
		return false
	}
	return value.IsKnown() && value.True()
}
