package generator

import (
	"fmt"
	"go/types"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"
)

// optionalMethods are those that the server calls if Handlers has them. A shape is as the function shape writes it.
var optionalMethods = []struct{ name, shape, declaration string }{
	{name: "Close", shape: "; error", declaration: "func (h *Handlers) Close() error"},
	{name: "Ready", shape: "context.Context; error", declaration: "func (h *Handlers) Ready(ctx context.Context) error"},
}

// Warnings explains what is probably not meant in the loaded handlers, but does not stop a server from being built.
func (p *Plan) Warnings(loaded []*packages.Package) []string {
	var warnings []string
	hasSettings := len(p.Config.Variables) > 0 || len(secretNames(p.Config)) > 0
	for _, name := range p.leftOut {
		if name != settingsFile || hasSettings {
			folder := filepath.Join(p.Dir, path.Dir(name))
			warnings = append(warnings, fmt.Sprintf("%s is yours, so package %s is not generated. Rename yours to get it.", folder, filepath.Base(folder)))
		}
	}
	if pkg := p.handlersAmong(loaded); pkg != nil {
		warnings = append(warnings, p.nearMisses(pkg)...)
	}
	return warnings
}

// nearMisses explains each method that has the name of an optional one, and is never called because of its signature.
func (p *Plan) nearMisses(pkg *packages.Package) []string {
	handlers, ok := pkg.Types.Scope().Lookup("Handlers").(*types.TypeName)
	if !ok {
		return nil
	}
	tools := goTools(p.Config.Handlers)
	var warnings []string
	for _, optional := range optionalMethods {
		if slices.ContainsFunc(tools, func(tool goTool) bool { return tool.Method == optional.name }) {
			continue
		}
		found, _, _ := types.LookupFieldOrMethod(types.NewPointer(handlers.Type()), true, pkg.Types, optional.name)
		method, isMethod := found.(*types.Func)
		if isMethod && shape(method.Type(), pkg.Types) != optional.shape {
			warnings = append(warnings, fmt.Sprintf("%s: the server does not call this %s. If it should, make it:\n  %s",
				pkg.Fset.Position(method.Pos()), optional.name, optional.declaration))
		}
	}
	return warnings
}
