package generator

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func goOutput(t *testing.T, goos string, args ...string) string {
	t.Helper()
	command := exec.Command("go", args...)
	command.Dir = ".."
	command.Env = append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=0")
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

// TestModuleTable holds the requirements of generated servers to the versions that are tested here.
// It is not parallel, so that -update writes them before it records the version.
func TestModuleTable(t *testing.T) {
	table := moduleTable{Go: strings.TrimSpace(goOutput(t, "linux", "list", "-m", "-f", "{{.GoVersion}}")), Versions: map[string]string{}, Packages: map[string]packageNeeds{}}
	for _, goos := range []string{"linux", "darwin", "windows"} {
		moduleOf := map[string]string{}
		listed := json.NewDecoder(strings.NewReader(goOutput(t, goos, "list", "-deps", "-json=ImportPath,Module,Imports,Deps", "./templates/fence/...")))
		for listed.More() {
			var pkg struct {
				ImportPath    string
				Module        struct{ Path, Version string }
				Imports, Deps []string
			}
			if err := listed.Decode(&pkg); err != nil {
				t.Fatal(err)
			}
			if pkg.Module.Version != "" {
				moduleOf[pkg.ImportPath] = pkg.Module.Path
				table.Versions[pkg.Module.Path] = pkg.Module.Version
			}
			if name, ok := strings.CutPrefix(pkg.ImportPath, runtimeHome+"/"); ok {
				needs := table.Packages[name]
				table.Packages[name] = packageNeeds{addModules(needs.Direct, pkg.Imports, moduleOf), addModules(needs.Indirect, pkg.Deps, moduleOf)}
			}
		}
	}
	encoded, err := json.MarshalIndent(table, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "../templates/modules.json", append(encoded, '\n'))
	golden(t, "../templates/sums.txtar", sumsOf(t, table))
}

func addModules(modules, packages []string, moduleOf map[string]string) []string {
	for _, pkg := range packages {
		if module := moduleOf[pkg]; module != "" {
			modules = append(modules, module)
		}
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}

// sumsOf returns, for each module, the lines of go.sum for it and all that it requires.
func sumsOf(t *testing.T, table moduleTable) []byte {
	requires := map[string][]string{}
	for edge := range strings.Lines(goOutput(t, "linux", "mod", "graph")) {
		from, to, _ := strings.Cut(strings.TrimSpace(edge), " ")
		requires[from] = append(requires[from], to)
	}
	all, err := os.ReadFile("../go.sum")
	if err != nil {
		t.Fatal(err)
	}
	var archive txtar.Archive
	for _, module := range slices.Sorted(maps.Keys(table.Versions)) {
		reached := map[string]bool{}
		sums := []byte{}
		for queue := []string{module + "@" + table.Versions[module]}; len(queue) > 0; queue = queue[1:] {
			if !reached[queue[0]] {
				reached[queue[0]] = true
				queue = append(queue, requires[queue[0]]...)
			}
		}
		for line := range strings.Lines(string(toLF(all))) {
			if fields := strings.Fields(line); reached[fields[0]+"@"+strings.TrimSuffix(fields[1], "/go.mod")] {
				sums = append(sums, line...)
			}
		}
		archive.Files = append(archive.Files, txtar.File{Name: module, Data: sums})
	}
	return txtar.Format(&archive)
}
