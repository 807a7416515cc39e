package dsl

import (
	"regexp"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// argvAttribute holds a command's argv, and is required. Only it and dir may refer to parameters.
type argvAttribute struct{ *attribute }

func (t *blockType) argv(name, help string) argvAttribute {
	return argvAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueString, List: true})}
}

// commandLine matches a bare name with more text after a space, as in "git status". A path with a space does not match.
var commandLine = regexp.MustCompile(`^[\w.-]+ `)

// read compiles the argv of the tool at an address, which has the given parameters.
func (a argvAttribute) read(b *body, toolAddress string, params []policy.Param) (program string, args []policy.Arg) {
	written := b.syntax(a)
	if written == nil {
		b.require(a, `["git", "status"]`)
		return "", nil
	}
	compiler := argvCompiler{body: b, params: params}
	for _, element := range a.elements(b, written.Expr) {
		args = append(args, compiler.element(element)...)
	}
	if !b.valid() {
		return "", nil
	}
	program = literalProgram(args)
	if program == "" {
		b.problems.add(b.rangeOfItem(a, 0), "The program must be a literal",
			`A caller must not choose what runs. Start argv with its name, as in ["git", …].`)
		return "", nil
	}
	if commandLine.MatchString(program) {
		b.problems.add(b.rangeOfItem(a, 0), "Invalid argv",
			`There is no shell to split a line. Give each word an element, as in ["git", "status"].`)
		return "", nil
	}
	for _, name := range unusedParams(params, written, b.syntax(execDir)) {
		b.problems.add(b.build.Range(toolAddress+".param."+name), "Unused parameter "+quoted(name), "Put param.%s in argv, or remove it.", name)
	}
	return program, args[1:]
}

// elements splits argv into the expressions to compile. An argv with no parameter may be any expression
// that gives a list, and stays whole. One with parameters cannot be evaluated, so it must be written as a list.
func (a argvAttribute) elements(b *body, argv hcl.Expression) []hcl.Expression {
	if !usesParam(argv) {
		value := b.rawValue(a)
		if value.IsKnown() && (value.IsNull() || value.Type().IsPrimitiveType()) {
			b.reportInvalid(a, `There is no shell to split a line. Write a list, as in ["git", "status"].`)
		}
		return []hcl.Expression{argv}
	}
	elements, diagnostics := hcl.ExprList(argv)
	if diagnostics.HasErrors() {
		b.reportInvalid(a, `With parameters it must be written as a list, as in ["git", "show", param.revision]. A list inside it is flattened.`)
	}
	return elements
}

// literalProgram returns the first element of argv if it is the same text in every call, and otherwise "".
func literalProgram(args []policy.Arg) string {
	if len(args) == 0 {
		return ""
	}
	first := args[0]
	if first.If != "" || first.Unless != "" || len(first.Words) != 1 || len(first.Words[0]) != 1 {
		return ""
	}
	return first.Words[0][0].Text // A piece that is a parameter has no text.
}

// unusedParams returns the names of the parameters that none of the attributes refers to. An attribute may be nil.
func unusedParams(params []policy.Param, attributes ...*hcl.Attribute) []string {
	used := map[string]bool{}
	for _, written := range attributes {
		if written == nil {
			continue
		}
		for _, traversal := range written.Expr.Variables() {
			if traversal.RootName() == paramBlock.name {
				used[nameInNamespace(traversal)] = true
			}
		}
	}
	var unused []string
	for _, param := range params {
		if !used[param.Name] {
			unused = append(unused, param.Name)
		}
	}
	return unused
}
