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
	// Nested are the objects inside Args.
	Nested []goStruct
	// Outputs are the typed result, and then the objects inside it.
	Outputs []goStruct
}

type goStruct struct {
	Name string
	// Doc is the type's comment, after its name.
	Doc    string
	Fields []goField
}

type goField struct {
	Name        string
	Type        string
	Tag         string
	Description string

	param policy.Param
	// convert is the code of the function from a guard.Value to one item of the field.
	convert string
}

// direction says whether a struct holds a tool's arguments or its result.
type direction int

const (
	forArguments direction = iota
	forResult
)

func goTools(tools []policy.Tool) []goTool {
	converted := make([]goTool, len(tools))
	for i, tool := range tools {
		converted[i] = newGoTool(tool)
	}
	return converted
}

func newGoTool(tool policy.Tool) goTool {
	method := dsl.GoName(tool.Name)
	args := goStructs(method+dsl.ArgsSuffix, "holds the checked arguments of "+tool.Name+".", tool.Params, forArguments)
	t := goTool{Tool: tool, Method: method, Args: args[0], Nested: args[1:]}
	if len(tool.Handler.Output) > 0 {
		t.Outputs = goStructs(method+dsl.OutputSuffix, "is the result of "+tool.Name+".", tool.Handler.Output, forResult)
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
func goStructs(name, doc string, params []policy.Param, use direction) []goStruct {
	outer := goStruct{Name: name, Doc: doc}
	var nested []goStruct
	for _, param := range params {
		field := goField{Name: dsl.GoName(param.Name), Description: param.Description, param: param}
		var item string
		if param.Type == policy.TypeObject {
			item = name + field.Name
			field.convert = "to" + item
			nested = append(nested, goStructs(item, "is "+param.Name+" in "+name+".", param.Fields, use)...)
		} else {
			item, field.convert = itemType(param)
		}
		field.Type = fieldType(param, item, use)
		if use == forResult {
			field.Tag = jsonTag(param)
		}
		outer.Fields = append(outer.Fields, field)
	}
	return append([]goStruct{outer}, nested...)
}

// itemType returns the Go type of one value of a parameter that is no object, and the function that converts to it.
func itemType(param policy.Param) (goType, convert string) {
	switch param.Type {
	case policy.TypeInteger:
		return "int64", "guard.Value.Int"
	case policy.TypeNumber:
		return "float64", "guard.Value.Float"
	case policy.TypeBool:
		return "bool", "guard.Value.Bool"
	case policy.TypePath:
		if param.Access == policy.Read {
			return "File", "handler.FileOf"
		}
		return "WritableFile", "handler.WritableOf"
	}
	return "string", "guard.Value.Text"
}

// fieldType returns the Go type of a parameter, given that of one of its values.
func fieldType(param policy.Param, item string, use direction) string {
	switch {
	case param.List && use == forResult:
		return "List[" + item + "]"
	case param.List:
		return "[]" + item
	case dsl.MayBeAbsent(param):
		return "*" + item
	}
	return item
}

func jsonTag(param policy.Param) string {
	value := param.Name
	if dsl.MayBeAbsent(param) {
		value += ",omitempty"
	}
	return fmt.Sprintf("`json:%q`", value)
}

// From returns the code of the field's value. The getter is the code of a function that finds a guard.Value by name.
func (f goField) From(getter string) string {
	value := getter + "(" + quote(f.param.Name) + ")"
	switch {
	case f.param.List:
		return "handler.Each(" + value + ", " + f.convert + ")"
	case dsl.MayBeAbsent(f.param):
		return "handler.Optional(" + value + ", " + f.convert + ")"
	}
	if method, ok := strings.CutPrefix(f.convert, "guard.Value."); ok {
		return value + "." + method + "()"
	}
	return f.convert + "(" + value + ")"
}
