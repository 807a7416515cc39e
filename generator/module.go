package generator

import (
	"encoding/json"
	"fmt"
	"go/version"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
	"golang.org/x/tools/txtar"

	"github.com/fencegen/fencegen/templates"
)

// moduleTable is templates/modules.json.
type moduleTable struct {
	Go       string                  `json:"go"`
	Versions map[string]string       `json:"versions"`
	Packages map[string]packageNeeds `json:"packages"`
}

// packageNeeds are the modules that a package of the runtime imports, and those that they do.
type packageNeeds struct {
	Direct   []string `json:"direct,omitempty"`
	Indirect []string `json:"indirect,omitempty"`
}

// requirements are what a set of generated files needs of its go.mod.
type requirements struct {
	moduleTable
	// direct has each module, and whether the files import it themselves.
	direct map[string]bool
}

func requirementsOf(files Files) (requirements, error) {
	r := requirements{direct: map[string]bool{}}
	err := json.Unmarshal(templates.Modules, &r.moduleTable)
	for name := range files {
		needs := r.Packages[strings.TrimPrefix(path.Dir(name), runtimeFolder+"/")]
		for _, module := range slices.Concat(needs.Indirect, needs.Direct) {
			r.direct[module] = r.direct[module] || slices.Contains(needs.Direct, module)
		}
	}
	return r, err
}

func (r requirements) goMod(modulePath string) []byte {
	var direct, indirect string
	for _, module := range slices.Sorted(maps.Keys(r.direct)) {
		if line := "\t" + module + " " + r.Versions[module]; r.direct[module] {
			direct += line + "\n"
		} else {
			indirect += line + " // indirect\n"
		}
	}
	return fmt.Appendf(nil, "module %s\n\ngo %s\n\nrequire (\n%s)\n\nrequire (\n%s)\n", modulePath, r.Go, direct, indirect)
}

// goSum adds the modules' lines to those of a go.sum, which may be empty.
func (r requirements) goSum(existing []byte) []byte {
	lines := strings.Split(string(toLF(existing)), "\n")
	for _, part := range txtar.Parse(toLF(templates.Sums)).Files {
		if _, needed := r.direct[part.Name]; needed {
			lines = append(lines, strings.Split(string(part.Data), "\n")...)
		}
	}
	slices.Sort(lines)
	return []byte(strings.TrimSpace(strings.Join(slices.Compact(lines), "\n")) + "\n")
}

// lackedBy returns the arguments of the "go get" that a module needs, if any.
func (r requirements) lackedBy(file *modfile.File) []string {
	var lacked []string
	if file.Go == nil || version.Compare("go"+file.Go.Version, version.Lang("go"+r.Go)) < 0 {
		lacked = append(lacked, "go@"+r.Go)
	}
	for _, module := range slices.Sorted(maps.Keys(r.direct)) {
		if r.direct[module] && !slices.ContainsFunc(file.Require, func(have *modfile.Require) bool {
			return have.Mod.Path == module && semver.Compare(have.Mod.Version, r.Versions[module]) >= 0
		}) {
			lacked = append(lacked, module+"@"+r.Versions[module])
		}
	}
	return lacked
}

// enclosing is the module that an output folder is part of.
type enclosing struct {
	dir string
	// importPath is that of the output folder.
	importPath string
	// file is nil if there is none, and the folder is to become one.
	file   *modfile.File
	digest string
}

func findModule(out, server string) (enclosing, error) {
	dir := nearest(out, "go.mod")
	if dir == "" {
		return enclosing{dir: out, importPath: "mcp.local/" + importable(server)}, nil
	}
	name := filepath.Join(dir, "go.mod")
	data, err := os.ReadFile(name)
	if err != nil {
		return enclosing{}, err
	}
	file, err := modfile.ParseLax(name, data, nil)
	if err != nil {
		return enclosing{}, err
	}
	if file.Module == nil {
		return enclosing{}, fmt.Errorf("%s has no module line", name)
	}
	m := enclosing{dir: dir, file: file, digest: digest(data)}
	relative, err := filepath.Rel(m.dir, out)
	if err != nil {
		return m, err
	}
	m.importPath = path.Join(file.Module.Mod.Path, filepath.ToSlash(relative))
	if err := module.CheckImportPath(m.importPath); err != nil {
		return m, fmt.Errorf("inside the module at %s, the output folder's name must suit Go: %w", m.dir, err)
	}
	return m, nil
}

func (m enclosing) isAt(dir string) bool {
	own, ownErr := os.Stat(m.dir)
	other, otherErr := os.Stat(dir)
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

// goGet returns the commands that add requirements to the module.
func (m enclosing) goGet(lacked []string) string {
	line := "go get " + strings.Join(lacked, " ") + " && go mod tidy"
	if workspace := nearest(m.dir, "go.work"); workspace != "" && vendors(workspace) {
		return line + " && go work vendor"
	}
	if vendors(m.dir) {
		return line + " && go mod vendor"
	}
	return line
}

func vendors(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "vendor", "modules.txt"))
	return err == nil
}

// nearest returns the folder, or the first above it, that has a file of this name; or else "".
func nearest(dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
