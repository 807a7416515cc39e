package generator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// goTool is a handler tool as Go sees it.
type goTool struct {
	Tool   policy.Tool
	Method string
	Args   goStruct
	// Nested are the objects inside Args. Outputs are the typed result and the objects inside it.
	Nested, Outputs []goStruct
}

type goStruct struct {
	Name, Doc string
	Fields    []goField
}

type goField struct {
	Name, Type, Tag, Description string

	param policy.Param
	// convert is the function from a guard.Value to one item of the field.
	convert string
}

func goTools(tools []policy.Tool) []goTool {
	converted := make([]goTool, len(tools))
	for i, tool := range tools {
		converted[i] = newGoTool(tool)
	}
	return converted
}

func newGoTool(tool policy.Tool) goTool {
	t := goTool{Tool: tool, Method: dsl.GoName(tool.Name)}
	args := goStructs(t.Method+dsl.ArgsSuffix, "holds the checked arguments of "+tool.Name+".", tool.Params, false)
	t.Args, t.Nested = args[0], args[1:]
	if len(tool.Handler.Output) > 0 {
		t.Outputs = goStructs(t.Method+dsl.OutputSuffix, "is the result of "+tool.Name+".", tool.Handler.Output, true)
	}
	return t
}

// Structs returns all of the tool's types.
func (t goTool) Structs() []goStruct { return slices.Concat([]goStruct{t.Args}, t.Nested, t.Outputs) }

// Returns is the type of the method's result.
func (t goTool) Returns() string {
	if len(t.Outputs) > 0 {
		return t.Outputs[0].Name
	}
	return "Result"
}

// goStructs returns the struct of some parameters, and then those of the objects in it.
func goStructs(name, doc string, params []policy.Param, output bool) []goStruct {
	structs := []goStruct{{Name: name, Doc: doc}}
	for _, param := range params {
		field := goField{Name: dsl.GoName(param.Name), Description: param.Description, param: param}
		if field.Type, field.convert = itemType(param); param.Type == policy.TypeObject {
			field.Type = name + field.Name
			field.convert = "to" + field.Type
			structs = append(structs, goStructs(field.Type, "is "+param.Name+" in "+name+".", param.Fields, output)...)
		}
		omit := ""
		if dsl.MayBeAbsent(param) {
			omit = ",omitempty"
		}
		switch {
		case param.List && output:
			field.Type = "List[" + field.Type + "]"
		case param.List:
			field.Type = "[]" + field.Type
		case dsl.MayBeAbsent(param):
			field.Type = "*" + field.Type
		}
		if output {
			field.Tag = "`json:" + fmt.Sprintf("%q", param.Name+omit) + "`"
		}
		structs[0].Fields = append(structs[0].Fields, field)
	}
	return structs
}

func itemType(param policy.Param) (goType, convert string) {
	switch {
	case param.Type == policy.TypeInteger:
		return "int64", "guard.Value.Int"
	case param.Type == policy.TypeNumber:
		return "float64", "guard.Value.Float"
	case param.Type == policy.TypeBool:
		return "bool", "guard.Value.Bool"
	case param.Type != policy.TypePath:
		return "string", "guard.Value.Text"
	case param.Access == policy.Read:
		return "File", "handler.FileOf"
	}
	return "WritableFile", "handler.WritableOf"
}

// From returns the code of the field's value, given that of the function which finds it by name.
func (f goField) From(getter string) string {
	value := getter + "(" + quote(f.param.Name) + ")"
	switch method, isMethod := strings.CutPrefix(f.convert, "guard.Value"); {
	case f.param.List:
		return "handler.Each(" + value + ", " + f.convert + ")"
	case dsl.MayBeAbsent(f.param):
		return "handler.Optional(" + value + ", " + f.convert + ")"
	case isMethod:
		return value + method + "()"
	}
	return f.convert + "(" + value + ")"
}
