package generator

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates"
)

const (
	// runtimeFolder is where the runtime is copied to, and runtimeHome its import path here.
	runtimeFolder = "internal/fence"
	runtimeHome   = "github.com/fencegen/fencegen/templates/fence"
)

// copyRuntime returns the packages and all that they import, without their tests, under a new import path.
func copyRuntime(packages []string, importPath string) (Files, error) {
	files, done := Files{}, map[string]bool{}
	for len(packages) > 0 {
		pkg := packages[0]
		if packages = packages[1:]; done[pkg] {
			continue
		}
		done[pkg] = true
		names, err := fs.Glob(templates.Runtime, "fence/"+pkg+"/*.go")
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			source, imported, err := relocate(name, importPath)
			if err != nil {
				return nil, err
			}
			files[path.Join(runtimeFolder, pkg, path.Base(name))], packages = generatedGo(source), append(packages, imported...)
		}
	}
	return files, nil
}

// relocate rewrites a file's imports of the runtime where the syntax tree has
// them. They form a group of their own, so the file stays as gofmt left it.
func relocate(name, importPath string) (source []byte, imported []string, err error) {
	if source, err = templates.Runtime.ReadFile(name); err != nil {
		return nil, nil, err
	}
	source = toLF(source)
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		return nil, nil, err
	}
	for _, spec := range slices.Backward(file.Imports) {
		if pkg, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), runtimeHome+"/"); ok {
			start := int(spec.Path.Pos() - file.FileStart)
			source = slices.Replace(source, start, start+len(spec.Path.Value), []byte(strconv.Quote(importPath+"/"+pkg))...)
			imported = append(imported, pkg)
		}
	}
	return source, imported, nil
}
