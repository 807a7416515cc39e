package generator

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	handlersFolder = "handlers"
	typesFile      = handlersFolder + "/types.gen.go"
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
	if existing, err := p.read(name); existing != nil || err != nil {
		return err
	}
	content, err := executeGo(template, tool)
	p.Changes = append(p.Changes, Change{Path: name, Drift: Missing, Scaffold: true, content: content})
	return err
}

// declarations returns the package's types, functions and methods ("Type.Method").
// It reads syntax alone, since the package does not compile until its types are generated.
func declarations(dir string) (map[string]bool, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	declared := map[string]bool{}
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "._") || name == filepath.Base(typesFile) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("nothing was written, since it is not clear which handlers exist: %w", err)
		}
		if file.Name.Name != handlersFolder {
			return nil, fmt.Errorf("%s is in package %s, and the handlers' folder needs package handlers: choose another folder with --out", filepath.Join(dir, name), file.Name.Name)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.TypeSpec:
				declared[node.Name.Name] = true
			case *ast.FuncDecl:
				declared[receiver(node)+node.Name.Name] = true
				return false
			}
			return true
		})
	}
	return declared, nil
}

func receiver(function *ast.FuncDecl) (prefix string) {
	if function.Recv != nil && len(function.Recv.List) == 1 {
		prefix = strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "."
	}
	return prefix
}
