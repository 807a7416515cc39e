package generator

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/fencegen/fencegen/dsl"
)

// LoadHandlers type-checks the packages of the handlers' folder. They may have errors of their own.
func (p *Plan) LoadHandlers(ctx context.Context) ([]*packages.Package, error) {
	config := packages.Config{
		Context:    ctx,
		Dir:        p.Dir,
		Env:        p.module.goEnv(p.Dir),
		BuildFlags: []string{"-trimpath"},
	}
	loaded, err := p.loadServedPackages(config)
	if err != nil {
		return nil, fmt.Errorf("the handlers could not be loaded: %w", err)
	}
	for _, pkg := range loaded {
		for importPath, imported := range pkg.Imports {
			if imported.IllTyped && strings.HasPrefix(importPath, runtimePath(p.Config, p.module.importPath)) {
				return nil, errors.New(`the handlers could not be loaded, since the runtime does not compile: run "go mod tidy", and "go mod vendor" if the module vendors`)
			}
		}
	}
	return loaded, nil
}

// loadServedPackages leaves out the generated package handlerstest. No server has it, and it is slow to load.
func (p *Plan) loadServedPackages(config packages.Config) ([]*packages.Package, error) {
	config.Mode = packages.NeedName
	listed, err := packages.Load(&config, "./"+handlersFolder+"/...")
	if err != nil {
		return nil, err
	}
	forTests := path.Join(p.module.importPath, path.Dir(handlerstestFile))
	var served []string
	for _, pkg := range listed {
		if pkg.PkgPath != forTests || slices.Contains(p.leftOut, handlerstestFile) {
			served = append(served, pkg.ID)
		}
	}
	if len(served) == 0 {
		return nil, nil
	}
	config.Mode = packages.LoadSyntax
	return packages.Load(&config, served...)
}

// Misfits explains each way in which the loaded handlers do not fit the policy.
func (p *Plan) Misfits(loaded []*packages.Package) []string {
	if pkg := p.handlersAmong(loaded); pkg != nil {
		return p.checkPackage(pkg)
	}
	return []string{filepath.Join(p.Dir, handlersFolder) + ": Go finds no package there"}
}

// handlersAmong returns package handlers, or nil.
func (p *Plan) handlersAmong(loaded []*packages.Package) *packages.Package {
	for _, pkg := range loaded {
		if pkg.PkgPath == p.module.importPath+"/"+handlersFolder {
			return pkg
		}
	}
	return nil
}

func (p *Plan) checkPackage(pkg *packages.Package) []string {
	// If a name is declared twice, the type checker's other results cannot be trusted.
	if taken := takenNames(pkg); len(taken) > 0 {
		return taken
	}
	problems := orphans(pkg)
	folder := filepath.Join(p.Dir, handlersFolder)
	handlers, ok := pkg.Types.Scope().Lookup("Handlers").(*types.TypeName)
	if !ok {
		return append(problems, folder+": the type Handlers is missing. Add:\n  type Handlers struct{}")
	}
	for _, needed := range p.neededFunctions(pkg.Types, handlers) {
		switch {
		case needed.found == nil:
			problems = append(problems, fmt.Sprintf("%s: %s, which is missing. Add:\n  %s", folder, needed.why, needed.declaration))
		case shape(needed.found.Type(), pkg.Types) != needed.shape:
			at := pkg.Fset.Position(needed.found.Pos())
			problems = append(problems, fmt.Sprintf("%s: %s, which has the wrong signature. Make it:\n  %s", at, needed.why, needed.declaration))
		}
	}
	return problems
}

// neededFunction is a function or method that generated code calls.
type neededFunction struct {
	// why starts the message about it.
	why string
	// declaration is how the user should write it.
	declaration string
	// shape is its signature, as the function shape writes one.
	shape string
	// found is what the user's package has under its name, or nil.
	found types.Object
}

func (p *Plan) neededFunctions(pkg *types.Package, handlers *types.TypeName) []neededFunction {
	needed := []neededFunction{{
		why:         "the server needs the function New",
		declaration: "func New(ctx context.Context) (*Handlers, error)",
		shape:       "context.Context; *" + declaredTypeName(pkg, "Handlers") + ", error",
		found:       pkg.Scope().Lookup("New"),
	}}
	for _, tool := range goTools(p.Config.Handlers) {
		method, _, _ := types.LookupFieldOrMethod(types.NewPointer(handlers.Type()), true, pkg, tool.Method)
		at := p.Config.Builds[0].Range("tool." + tool.Tool.Name)
		needed = append(needed, neededFunction{
			why:         fmt.Sprintf("tool %q (%s:%d) needs the method %s", tool.Tool.Name, at.Filename, at.Start.Line, tool.Method),
			declaration: fmt.Sprintf("func (h *Handlers) %s(ctx context.Context, in %s) (%s, error)", tool.Method, tool.Args.Name, tool.Returns()),
			shape:       fmt.Sprintf("context.Context, %s; %s, error", tool.Args.Name, declaredTypeName(pkg, tool.Returns())),
			found:       method,
		})
	}
	return needed
}

// declaredTypeName returns the typeName of a type that the package declares, perhaps as an alias.
func declaredTypeName(pkg *types.Package, name string) string {
	if declared := pkg.Scope().Lookup(name); declared != nil {
		return typeName(declared.Type(), pkg)
	}
	return name
}

// takenNames explains each declaration of the user's that has a generated name.
func takenNames(pkg *packages.Package) (problems []string) {
	generated := map[string]bool{}
	var own []*ast.Ident
	for _, file := range pkg.Syntax {
		for _, name := range packageNames(file) {
			if filepath.Base(pkg.Fset.File(file.FileStart).Name()) == filepath.Base(TypesFile) {
				generated[name.Name] = true
			} else {
				own = append(own, name)
			}
		}
	}
	for _, name := range own {
		if generated[name.Name] {
			problems = append(problems, fmt.Sprintf("%s: the name %s is generated into this package. Rename yours.", pkg.Fset.Position(name.Pos()), name.Name))
		}
	}
	return problems
}

var undefinedType = regexp.MustCompile(`^undefined: (\w+?)(` + dsl.ArgsSuffix + `|` + dsl.OutputSuffix + `)\w*$`)

// orphans explains, once for each tool, code whose types are no longer generated.
func orphans(pkg *packages.Package) (problems []string) {
	told := map[string]bool{}
	for _, err := range pkg.TypeErrors {
		if match := undefinedType.FindStringSubmatch(err.Msg); match != nil && !told[match[1]] {
			told[match[1]] = true
			problems = append(problems, fmt.Sprintf("%s: %s\n  The policy no longer has that tool, object or output. Delete this code; after a rename, move it to the new method.",
				pkg.Fset.Position(err.Pos), err.Msg))
		}
	}
	return problems
}

// shape writes a function's type without the names of its parameters.
func shape(function types.Type, home *types.Package) string {
	signature, ok := function.(*types.Signature)
	if !ok {
		return ""
	}
	list := func(tuple *types.Tuple) string {
		var names []string
		for variable := range tuple.Variables() {
			names = append(names, typeName(variable.Type(), home))
		}
		return strings.Join(names, ", ")
	}
	return list(signature.Params()) + "; " + list(signature.Results())
}

// typeName returns a name that is the same for a type and its aliases.
func typeName(t types.Type, home *types.Package) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return "*" + typeName(pointer.Elem(), home)
	}
	return types.TypeString(types.Unalias(t), types.RelativeTo(home))
}
