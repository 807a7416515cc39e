package generator

import (
	"encoding/json"
	"fmt"
	"go/version"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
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

// packageNeeds are the modules that a package of the runtime imports, and those that they import in turn.
type packageNeeds struct {
	Direct   []string `json:"direct,omitempty"`
	Indirect []string `json:"indirect,omitempty"`
}

// requirements are what some packages of the runtime need of a go.mod.
type requirements struct {
	moduleTable
	// modules is the set of all that they need.
	modules map[string]bool
	// direct is the set of the modules that they import themselves.
	direct map[string]bool
}

func requirementsOf(packages []string) (requirements, error) {
	r := requirements{modules: map[string]bool{}, direct: map[string]bool{}}
	if err := json.Unmarshal(templates.Modules, &r.moduleTable); err != nil {
		return r, err
	}
	for _, pkg := range packages {
		for _, module := range r.Packages[pkg].Direct {
			r.modules[module] = true
			r.direct[module] = true
		}
		for _, module := range r.Packages[pkg].Indirect {
			r.modules[module] = true
		}
	}
	return r, nil
}

// goMod returns the go.mod of a new module, as "go mod tidy" would leave it.
func (r requirements) goMod(modulePath string) []byte {
	var direct, indirect strings.Builder
	for _, module := range slices.Sorted(maps.Keys(r.modules)) {
		if r.direct[module] {
			fmt.Fprintf(&direct, "\t%s %s\n", module, r.Versions[module])
		} else {
			fmt.Fprintf(&indirect, "\t%s %s // indirect\n", module, r.Versions[module])
		}
	}
	const layout = "module %s\n\ngo %s\n\nrequire (\n%s)\n\nrequire (\n%s)\n"
	return fmt.Appendf(nil, layout, modulePath, r.Go, direct.String(), indirect.String())
}

// goSum adds the modules' lines to those of a go.sum, which may be empty.
func (r requirements) goSum(existing []byte) []byte {
	lines := strings.Split(string(toLF(existing)), "\n")
	for _, part := range txtar.Parse(toLF(templates.Sums)).Files {
		if r.modules[part.Name] {
			lines = append(lines, strings.Split(string(part.Data), "\n")...)
		}
	}
	slices.Sort(lines)
	text := strings.Join(slices.Compact(lines), "\n")
	return []byte(strings.TrimSpace(text) + "\n")
}

// lackedBy returns the arguments of the "go get" that a module needs, if any.
func (r requirements) lackedBy(file *modfile.File) []string {
	var lacked []string
	if file.Go == nil || version.Compare("go"+file.Go.Version, version.Lang("go"+r.Go)) < 0 {
		lacked = append(lacked, "go@"+r.Go)
	}
	for _, module := range slices.Sorted(maps.Keys(r.direct)) {
		if semver.Compare(requiredVersion(file, module), r.Versions[module]) < 0 {
			lacked = append(lacked, module+"@"+r.Versions[module])
		}
	}
	return lacked
}

// requiredVersion returns the highest version at which go.mod requires a module.
// It returns "" if there is none, which semver puts before every version.
func requiredVersion(file *modfile.File, module string) string {
	highest := ""
	for _, required := range file.Require {
		if required.Mod.Path == module && semver.Compare(required.Mod.Version, highest) > 0 {
			highest = required.Mod.Version
		}
	}
	return highest
}
