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
	planned := map[string]bool{}
	if !declared["Handlers"] && !declared["New"] {
		if err := p.scaffold("handlers", "new.go.tmpl", goTool{}, planned); err != nil {
			return err
		}
	}
	for _, tool := range goTools(p.Config.Handlers) {
		if declared["Handlers."+tool.Method] {
			continue
		}
		if err := p.scaffold(scaffoldName(tool.Tool.Name), "method.go.tmpl", tool, planned); err != nil {
			return err
		}
	}
	return nil
}

// scaffoldName returns the name of a tool's file, without ".go".
func scaffoldName(tool string) string {
	name := strings.ToLower(strings.ReplaceAll(tool, "-", "_"))
	// Go gives a meaning to a name that starts with "_", or ends as run_test and build_windows do.
	return strings.TrimLeft(name+"_tool", "_")
}

// scaffold plans a file in the handlers' folder, unless the folder has one of that name. It adds the file to planned.
func (p *Plan) scaffold(base, template string, tool goTool, planned map[string]bool) error {
	name := handlersFolder + "/" + base + ".go"
	// Two tools' names can give one file name, as user_Id and user-id do.
	for n := 2; planned[name]; n++ {
		name = fmt.Sprintf("%s/%s%d.go", handlersFolder, base, n)
	}
	existing, err := readEntry(p.Dir, name)
	if err != nil || existing != nil {
		return err
	}
	content, err := executeGo(template, tool)
	if err != nil {
		return err
	}
	planned[name] = true
	p.Changes = append(p.Changes, Change{Path: name, Drift: Missing, Scaffold: true, content: content})
	return nil
}

// declarations returns the package's names, and its tools' methods as "Handlers.Method".
// It reads syntax alone, since the package does not compile until its types are generated.
func declarations(dir string) (map[string]bool, error) {
	files, err := parseHandlers(dir)
	if err != nil {
		return nil, err
	}
	declared := map[string]bool{}
	for _, file := range files {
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

// parseHandlers returns the user's own files of package handlers, for every system.
func parseHandlers(dir string) ([]*ast.File, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []*ast.File
	for _, entry := range entries {
		if entry.IsDir() || !isUsersSource(entry.Name()) {
			continue
		}
		hostPath := filepath.Join(dir, entry.Name())
		file, err := parser.ParseFile(token.NewFileSet(), hostPath, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("nothing was written, since it is not clear which handlers exist: %w", err)
		}
		if file.Name.Name == handlersFolder {
			files = append(files, file)
			continue
		}
		// A file of another package does no harm if Go leaves it out, as it does one under "go:build ignore".
		if built, _ := build.Default.MatchFile(dir, entry.Name()); built {
			return nil, fmt.Errorf("%s is in package %s, and the handlers' folder needs package handlers: choose another folder with --out", hostPath, file.Name.Name)
		}
	}
	return files, nil
}

// isUsersSource reports whether a file of this name is Go code of the user's that can be part of the server.
func isUsersSource(name string) bool {
	isIgnoredByGo := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
	isTest := strings.HasSuffix(name, "_test.go")
	return strings.HasSuffix(name, ".go") && !isIgnoredByGo && !isTest && name != filepath.Base(TypesFile)
}

// servesTool reports whether a function is a method that can serve the tool of its name. A method of
// another type counts if it takes the tool's arguments: Handlers may embed that type, and a scaffold would hide it.
func servesTool(function *ast.FuncDecl) bool {
	if function.Recv == nil {
		return false
	}
	return hasType(function.Recv, "Handlers") || hasType(function.Type.Params, function.Name.Name+dsl.ArgsSuffix)
}

// hasType reports whether one of the fields has the named type, or a pointer to it.
func hasType(fields *ast.FieldList, name string) bool {
	return slices.ContainsFunc(fields.List, func(field *ast.Field) bool {
		return strings.TrimPrefix(types.ExprString(field.Type), "*") == name
	})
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
