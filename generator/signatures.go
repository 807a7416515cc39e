package generator

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/fencegen/fencegen/dsl"
)

// LoadHandlers type-checks the packages of the handlers' folder. They may have errors of their own.
func (p *Plan) LoadHandlers(ctx context.Context) ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Context: ctx, Dir: p.Dir, Env: p.goEnv(), BuildFlags: []string{"-trimpath"}, Mode: packages.LoadSyntax,
	}, "./"+handlersFolder+"/...")
	if err != nil {
		return nil, fmt.Errorf("the handlers could not be loaded: %w", err)
	}
	for _, pkg := range loaded {
		for path, imported := range pkg.Imports {
			if imported.IllTyped && strings.HasPrefix(path, runtimePath(p.Config, p.module.importPath)) {
				return nil, errors.New(`the handlers could not be loaded, since the runtime does not compile: run "go mod tidy", and "go mod vendor" if the module vendors`)
			}
		}
	}
	return loaded, nil
}

// Misfits explains each way in which the loaded handlers do not fit the policy.
func (p *Plan) Misfits(loaded []*packages.Package) []string {
	for _, pkg := range loaded {
		if pkg.PkgPath == p.module.importPath+"/"+handlersFolder {
			return p.checkPackage(pkg)
		}
	}
	return []string{filepath.Join(p.Dir, handlersFolder) + ": Go finds no package there"}
}

func (p *Plan) checkPackage(pkg *packages.Package) []string {
	// With a name declared twice, the types say nothing sure.
	if taken := takenNames(pkg); len(taken) > 0 {
		return taken
	}
	problems, folder, scope := orphans(pkg), filepath.Join(p.Dir, handlersFolder), pkg.Types.Scope()
	expect := func(found types.Object, need, declaration, signature string) {
		switch {
		case found == nil:
			problems = append(problems, fmt.Sprintf("%s: %s, which is missing. Add:\n  %s", folder, need, declaration))
		case shape(found.Type(), pkg.Types) != signature:
			problems = append(problems, fmt.Sprintf("%s: %s, which has the wrong signature. Make it:\n  %s", pkg.Fset.Position(found.Pos()), need, declaration))
		}
	}
	handlers, ok := scope.Lookup("Handlers").(*types.TypeName)
	if !ok {
		return append(problems, folder+": the type Handlers is missing. Add:\n  type Handlers struct{}")
	}
	canonical := func(name string) string {
		if declared := scope.Lookup(name); declared != nil {
			return typeName(declared.Type(), pkg.Types)
		}
		return name
	}
	expect(scope.Lookup("New"), "the server needs the function New", "func New(ctx context.Context) (*Handlers, error)",
		"context.Context; *"+canonical("Handlers")+", error")
	for _, tool := range goTools(p.Config.Handlers) {
		method, _, _ := types.LookupFieldOrMethod(types.NewPointer(handlers.Type()), true, pkg.Types, tool.Method)
		at := p.Config.Builds[0].Range("tool." + tool.Tool.Name)
		expect(method, fmt.Sprintf("tool %q (%s:%d) needs the method %s", tool.Tool.Name, at.Filename, at.Start.Line, tool.Method),
			fmt.Sprintf("func (h *Handlers) %s(ctx context.Context, in %s) (%s, error)", tool.Method, tool.Args.Name, tool.Returns()),
			fmt.Sprintf("context.Context, %s; %s, error", tool.Args.Name, canonical(tool.Returns())))
	}
	return problems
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

// typeName is the same for a type and its aliases.
func typeName(t types.Type, home *types.Package) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return "*" + typeName(pointer.Elem(), home)
	}
	return types.TypeString(types.Unalias(t), types.RelativeTo(home))
}
