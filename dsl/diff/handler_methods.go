package diff

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func isInPackageHandlers(name string) bool { return path.Dir(name) == "." && path.Ext(name) == ".go" }

// servesAny reports whether the folder has the method of one of the tools.
func (t handlerTree) servesAny(tools []policy.Tool) bool {
	return slices.ContainsFunc(t.names(), func(name string) bool {
		if !isInPackageHandlers(name) {
			return false
		}
		content, _, _ := t.read(name)
		return len(toolsServedBy(name, tools, content)) > 0
	})
}

// toolsServedBy returns the tools that have their method in any of the versions of a file.
func toolsServedBy(name string, tools []policy.Tool, versions ...[]byte) []string {
	if !isInPackageHandlers(name) {
		return nil
	}
	methods := map[string]bool{}
	for _, source := range versions {
		// A file with a syntax error still gives the declarations that could be parsed.
		file, _ := parser.ParseFile(token.NewFileSet(), name, string(source), parser.SkipObjectResolution)
		for _, declaration := range file.Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && takesOwnArgs(method) {
				methods[method.Name.Name] = true
			}
		}
	}
	var served []string
	for _, tool := range tools {
		if methods[dsl.GoName(tool.Name)] {
			served = append(served, tool.Name)
		}
	}
	return served
}

// takesOwnArgs reports whether a function is a method that takes the generated type of its name, as WordCount takes WordCountArgs.
func takesOwnArgs(function *ast.FuncDecl) bool {
	isArgs := func(field *ast.Field) bool { return types.ExprString(field.Type) == function.Name.Name+dsl.ArgsSuffix }
	return function.Recv != nil && slices.ContainsFunc(function.Type.Params.List, isArgs)
}
