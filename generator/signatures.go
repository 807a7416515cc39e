package generator

import (
	"context"
	"errors"
	"fmt"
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
			if imported.IllTyped && strings.HasPrefix(path, p.module.importPath+"/"+runtimeFolder) {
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

var undefinedType = regexp.MustCompile(`^undefined: \w+(` + dsl.ArgsSuffix + `|` + dsl.OutputSuffix + `)\w*$`)

func (p *Plan) checkPackage(pkg *packages.Package) (problems []string) {
	for _, err := range pkg.TypeErrors {
		if undefinedType.MatchString(err.Msg) {
			problems = append(problems, fmt.Sprintf("%s: %s\n  The policy no longer has that tool or output. Rename the method and its types, or delete it.", pkg.Fset.Position(err.Pos), err.Msg))
		}
	}
	folder := filepath.Join(p.Dir, handlersFolder)
	expect := func(found types.Object, need, declaration, signature string) {
		switch {
		case found == nil:
			problems = append(problems, fmt.Sprintf("%s: %s, which is missing. Add:\n  %s", folder, need, declaration))
		case shape(found.Type(), pkg.Types) != signature:
			problems = append(problems, fmt.Sprintf("%s: %s, which has the wrong signature. Make it:\n  %s", pkg.Fset.Position(found.Pos()), need, declaration))
		}
	}
	handlers := pkg.Types.Scope().Lookup("Handlers")
	if handlers == nil {
		return append(problems, folder+": the type Handlers is missing. Add:\n  type Handlers struct{}")
	}
	expect(pkg.Types.Scope().Lookup("New"), "the server needs the function New", "func New(ctx context.Context) (*Handlers, error)", "context.Context; *Handlers, error")
	for _, tool := range goTools(p.Config.Handlers) {
		method, _, _ := types.LookupFieldOrMethod(types.NewPointer(handlers.Type()), true, pkg.Types, tool.Method)
		at := p.Config.Builds[0].Range("tool." + tool.Tool.Name)
		expect(method, fmt.Sprintf("tool %q (%s:%d) needs the method %s", tool.Tool.Name, at.Filename, at.Start.Line, tool.Method),
			fmt.Sprintf("func (h *Handlers) %s(ctx context.Context, in %s) (%s, error)", tool.Method, tool.Args.Name, tool.Returns()),
			fmt.Sprintf("context.Context, %s; %s, error", tool.Args.Name, tool.Returns()))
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
			names = append(names, types.TypeString(variable.Type(), types.RelativeTo(home)))
		}
		return strings.Join(names, ", ")
	}
	return list(signature.Params()) + "; " + list(signature.Results())
}
