package generator

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
)

const (
	handlersFolder = "handlers"
	// TypesFile is the one generated file among the user's handlers.
	TypesFile = handlersFolder + "/types.gen.go"
)

// planScaffolds adds a file for what the user's package does not declare yet,
// in any file. It never writes to a file that exists.
func (p *Plan) planScaffolds() error {
	if len(p.Config.Handlers) == 0 {
		return nil
	}
	declared, err := declarations(filepath.Join(p.Dir, handlersFolder))
	if err != nil {
		return err
	}
	var errs []error
	if !declared["Handlers"] && !declared["New"] {
		errs = append(errs, p.scaffold("handlers", "new.go.tmpl", goTool{}))
	}
	for _, tool := range goTools(p.Config.Handlers) {
		if !declared["Handlers."+tool.Method] {
			// The suffix keeps a name such as run_test or build_windows from meaning something to Go.
			name := strings.TrimLeft(strings.ToLower(strings.ReplaceAll(tool.Tool.Name, "-", "_"))+"_tool", "_")
			errs = append(errs, p.scaffold(name, "method.go.tmpl", tool))
		}
	}
	return errors.Join(errs...)
}

func (p *Plan) scaffold(base, template string, tool goTool) error {
	name := handlersFolder + "/" + base + ".go"
	// Two tools' names can give one file name, as user_Id and user-id do.
	for n := 2; slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Path == name }); n++ {
		name = fmt.Sprintf("%s/%s%d.go", handlersFolder, base, n)
	}
	if existing, err := readEntry(p.Dir, name); existing != nil || err != nil {
		return err
	}
	content, err := executeGo(template, tool)
	p.Changes = append(p.Changes, Change{Path: name, Drift: Missing, Scaffold: true, content: content})
	return err
}

// declarations returns the package's names, and its tools' methods as "Handlers.Method".
// It reads syntax alone, since the package does not compile until its types are generated.
func declarations(dir string) (map[string]bool, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	declared := map[string]bool{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "._") || name == filepath.Base(TypesFile) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("nothing was written, since it is not clear which handlers exist: %w", err)
		}
		if file.Name.Name != handlersFolder {
			if built, _ := build.Default.MatchFile(dir, name); !built {
				continue // such as a program under "go:build ignore"
			}
			return nil, fmt.Errorf("%s is in package %s, and the handlers' folder needs package handlers: choose another folder with --out", filepath.Join(dir, name), file.Name.Name)
		}
		for _, name := range packageNames(file) {
			declared[name.Name] = true
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && servesTool(function) {
				declared["Handlers."+function.Name.Name] = true
			}
		}
	}
	return declared, nil
}

// servesTool also holds for a method of another type that takes a tool's
// arguments: Handlers may embed that type, and a scaffold would hide its method.
func servesTool(function *ast.FuncDecl) bool {
	has := func(fields *ast.FieldList, typeName string) bool {
		return slices.ContainsFunc(fields.List, func(field *ast.Field) bool {
			return strings.TrimPrefix(types.ExprString(field.Type), "*") == typeName
		})
	}
	return function.Recv != nil && (has(function.Recv, "Handlers") || has(function.Type.Params, function.Name.Name+dsl.ArgsSuffix))
}

// packageNames returns what a file declares in its package's scope.
func packageNames(file *ast.File) (names []*ast.Ident) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.TypeSpec:
			names = append(names, node.Name)
		case *ast.ValueSpec:
			names = append(names, node.Names...)
		case *ast.FuncDecl:
			if node.Recv == nil {
				names = append(names, node.Name)
			}
		}
		return false
	})
	return names
}
