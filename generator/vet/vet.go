// Package vet finds handler code that reaches files or programs other than
// through the guard. It is advice for honest code, not a boundary against hostile code.
package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
)

// Directive allows what is on its line or on the next, if a reason follows it.
const Directive = "//fencegen:allow"

const (
	useHandle  = "reaches files round the guard; take a path parameter and use its handle"
	useCommand = "starts a program outside the sandbox; declare a tool with an exec block"
	noSystem   = "goes straight to the system, round the guard"
)

// bypassRule names some of a package's functions, methods and types, and says what is wrong with using them.
type bypassRule struct {
	// names are separated by spaces. With none, the rule covers every function of the package.
	names string
	why   string
}

// bypasses has the rules of each package, by import path.
var bypasses = map[string][]bypassRule{
	"os": {
		{
			names: "Chdir Chmod Chown Chtimes CopyFS Create CreateTemp DirFS Lchown Link Lstat Mkdir MkdirAll MkdirTemp NewFile Open OpenFile " +
				"OpenInRoot OpenRoot ReadDir ReadFile Readlink Remove RemoveAll Rename Stat Symlink Truncate WriteFile",
			why: useHandle,
		},
		{names: "StartProcess", why: useCommand},
	},
	"os/exec":                  {{names: "Command CommandContext Cmd", why: useCommand}},
	"io/ioutil":                {{names: "ReadDir ReadFile TempDir TempFile WriteFile", why: useHandle}},
	"path/filepath":            {{names: "EvalSymlinks Glob Walk WalkDir", why: useHandle}},
	"text/template":            {{names: "ParseFiles ParseGlob", why: useHandle}},
	"html/template":            {{names: "ParseFiles ParseGlob", why: useHandle}},
	"archive/zip":              {{names: "OpenReader", why: useHandle}},
	"net/http":                 {{names: "ServeFile Dir", why: useHandle}},
	"plugin":                   {{names: "Open", why: noSystem}},
	"syscall":                  {{why: noSystem}},
	"golang.org/x/sys/unix":    {{why: noSystem}},
	"golang.org/x/sys/windows": {{why: noSystem}},
}

// generatedFiles are those that fencegen writes among the handlers. They import the runtime.
var generatedFiles = []string{"types.gen.go", "settings.gen.go"}

var analyzer = &analysis.Analyzer{
	Name: "fencegen",
	Doc:  "report handler code that goes round the guard",
	Run: func(pass *analysis.Pass) (any, error) {
		for _, file := range pass.Files {
			if !slices.Contains(generatedFiles, filepath.Base(pass.Fset.File(file.Pos()).Name())) {
				checkFile(pass, file)
			}
		}
		return nil, nil
	},
}

func checkFile(pass *analysis.Pass, file *ast.File) {
	allowed := allowedLines(pass, file)
	ast.Inspect(file, func(node ast.Node) bool {
		problem := ""
		switch node := node.(type) {
		case *ast.ImportSpec:
			if isRuntime(node.Path.Value) {
				problem = "the runtime's packages can change with any release; use the names generated into package handlers"
			}
		case *ast.Ident:
			problem = bypass(pass.TypesInfo.Uses[node])
		}
		if problem != "" && !allowed[pass.Fset.Position(node.Pos()).Line] {
			pass.Reportf(node.Pos(), "%s (or allow it with %s REASON)", problem, Directive)
		}
		return true
	})
}

// bypass says what is wrong with using an object, or returns "". It goes by what a name
// refers to, so an alias, a dot import or a function value hides nothing.
func bypass(object types.Object) string {
	if object == nil || object.Pkg() == nil {
		return ""
	}
	function, isFunction := object.(*types.Func)
	isMethod := isFunction && function.Signature().Recv() != nil
	path := object.Pkg().Path()
	isField := !isMethod && object.Parent() == nil
	// A method or a field is used on a value, and the call that made the value is reported.
	// Templates are the exception: making one is harmless, and its methods read files.
	if isField || (isMethod && !strings.HasSuffix(path, "/template")) {
		return ""
	}
	for _, rule := range bypasses[path] {
		coversAll := rule.names == "" && isFunction
		if coversAll || slices.Contains(strings.Fields(rule.names), object.Name()) {
			return object.Pkg().Name() + "." + object.Name() + " " + rule.why
		}
	}
	return ""
}

// allowedLines returns the lines that a Directive covers, and reports each one that gives no reason.
func allowedLines(pass *analysis.Pass, file *ast.File) map[int]bool {
	code := map[int]bool{}
	line := func(pos token.Pos) int { return pass.Fset.Position(pos).Line }
	ast.Inspect(file, func(node ast.Node) bool {
		if _, ok := node.(*ast.Ident); ok {
			code[line(node.Pos())] = true
		}
		return true
	})
	allowed := map[int]bool{}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			words := strings.Fields(strings.Replace(comment.Text, "// ", "//", 1))
			switch {
			case words[0] != Directive:
				continue
			case len(words) == 1:
				pass.Reportf(comment.Pos(), "%s needs a reason after it", Directive)
			case code[line(comment.Pos())]:
				allowed[line(comment.Pos())] = true
			default:
				allowed[line(group.End())+1] = true
			}
		}
	}
	return allowed
}

// Run returns the findings in packages that were loaded with their syntax and types.
func Run(loaded []*packages.Package) ([]string, error) {
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, fmt.Errorf("the handlers do not compile: %w", pkg.Errors[len(pkg.Errors)-1])
		}
	}
	graph, err := checker.Analyze([]*analysis.Analyzer{analyzer}, loaded, nil)
	if err != nil {
		return nil, err
	}
	var findings []string
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, action.Err
		}
		for _, diagnostic := range action.Diagnostics {
			findings = append(findings, fmt.Sprintf("%s: %s", action.Package.Fset.Position(diagnostic.Pos), diagnostic.Message))
		}
	}
	return findings, nil
}

// isRuntime reports whether a quoted import path names a private package of the runtime, copied or imported.
func isRuntime(quoted string) bool {
	const home = "github.com/fencegen/fencegen/templates/fence/"
	path := strings.Trim(quoted, "\"`")
	// In fencegen's own module, package policy is public. It does no I/O.
	isImported := strings.HasPrefix(path, home) && path != home+"policy"
	return isImported || strings.Contains(path, "/internal/fence/")
}
