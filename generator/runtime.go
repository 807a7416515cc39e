package generator

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates"
)

const (
	// fencegenModule is the path of this module.
	fencegenModule = "github.com/fencegen/fencegen"
	// runtimeHome is the import path of the runtime in this module.
	runtimeHome = fencegenModule + "/templates/fence"
	// runtimeFolder is where the runtime is copied to, in the output folder.
	runtimeFolder = "internal/fence"
)

func inRuntimeFolder(name string) bool {
	return strings.HasPrefix(name, runtimeFolder+"/")
}

// runtimePath returns the import path by which generated code knows the runtime.
func runtimePath(config *dsl.Config, importPath string) string {
	if config.ImportsRuntime {
		return runtimeHome
	}
	return path.Join(importPath, runtimeFolder)
}

// runtimePackages returns the packages of the runtime that a policy's
// generated code imports, directly or not, by names such as "memory/sqlite".
func runtimePackages(config *dsl.Config) ([]string, error) {
	wirings, err := wireBuilds(config)
	if err != nil {
		return nil, err
	}
	waiting := []string{"fencetest"}
	if len(config.Handlers) > 0 {
		waiting = append(waiting, "handler", harnessPackage)
	}
	for _, w := range wirings {
		waiting = append(waiting, w.packages...)
	}

	var packages []string
	for len(waiting) > 0 {
		pkg := waiting[0]
		waiting = waiting[1:]
		if slices.Contains(packages, pkg) {
			continue
		}
		packages = append(packages, pkg)
		files, err := readRuntimePackage(pkg)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			for _, imported := range file.imports {
				waiting = append(waiting, imported.pkg)
			}
		}
	}
	return packages, nil
}

// copyRuntime adds the packages that the policy needs to the output.
func (r *renderer) copyRuntime(config *dsl.Config) error {
	packages, err := runtimePackages(config)
	if err != nil {
		return err
	}
	for _, pkg := range packages {
		files, err := readRuntimePackage(pkg)
		if err != nil {
			return err
		}
		for _, file := range files {
			r.add(Files{path.Join(runtimeFolder, pkg, file.name): generatedGo(file.importingFrom(r.Runtime))})
		}
	}
	return nil
}

// runtimeFile is a Go file of the runtime.
type runtimeFile struct {
	name    string
	source  []byte
	imports []runtimeImport
}

// runtimeImport is an import of another package of the runtime.
type runtimeImport struct {
	pkg string
	// start and end are the offsets of the quoted import path in the source.
	start, end int
}

// readRuntimePackage returns a package's files for every system, without its tests.
func readRuntimePackage(pkg string) ([]runtimeFile, error) {
	names, err := fs.Glob(templates.Runtime, "fence/"+pkg+"/*.go")
	if err != nil {
		return nil, err
	}
	var files []runtimeFile
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := readRuntimeFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func readRuntimeFile(name string) (runtimeFile, error) {
	source, err := templates.Runtime.ReadFile(name)
	if err != nil {
		return runtimeFile{}, err
	}
	file := runtimeFile{name: path.Base(name), source: toLF(source)}
	syntax, err := parser.ParseFile(token.NewFileSet(), name, file.source, parser.ImportsOnly)
	if err != nil {
		return runtimeFile{}, err
	}
	for _, spec := range syntax.Imports {
		importPath := strings.Trim(spec.Path.Value, `"`)
		if pkg, ok := strings.CutPrefix(importPath, runtimeHome+"/"); ok {
			file.imports = append(file.imports, runtimeImport{
				pkg:   pkg,
				start: int(spec.Path.Pos() - syntax.FileStart),
				end:   int(spec.Path.End() - syntax.FileStart),
			})
		}
	}
	return file, nil
}

// importingFrom returns the file's source with the runtime at another import path.
// The runtime's imports form a group of their own, so the file stays as gofmt left it.
func (f runtimeFile) importingFrom(runtime string) []byte {
	source := slices.Clone(f.source)
	// Going backward keeps the offsets of the earlier imports right.
	for _, imported := range slices.Backward(f.imports) {
		quoted := strconv.Quote(runtime + "/" + imported.pkg)
		source = slices.Replace(source, imported.start, imported.end, []byte(quoted)...)
	}
	return source
}
