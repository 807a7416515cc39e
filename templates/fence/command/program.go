package command

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// program is the result of the one search for argv[0].
type program struct {
	// name is the path as found, by which a program with several names knows what to do.
	name string
	// file holds no link.
	file string
}

var defaultPath = []string{"/usr/local/bin", "/usr/bin", "/bin"}

// searchPath leaves out relative entries, which would find programs in the workspace.
func searchPath(getenv func(string) string) []string {
	folders := slices.DeleteFunc(filepath.SplitList(getenv("PATH")), func(f string) bool { return !filepath.IsAbs(f) })
	if len(folders) == 0 {
		return defaultPath
	}
	return folders
}

// splitGranted divides the search path by whether the sandbox lets a command read
// the folder. One in read_paths is kept although it is missing, since it may be made later.
func splitGranted(search, system, readPaths []string) (granted, hidden []string) {
	for _, folder := range search {
		resolved, missing, err := confine.RealPath(folder)
		if err == nil && (anyContains(readPaths, resolved) || !missing && anyContains(system, resolved)) {
			granted = append(granted, folder)
		} else {
			hidden = append(hidden, folder)
		}
	}
	if len(granted) == 0 {
		return defaultPath, hidden
	}
	return granted, hidden
}

func findProgram(setup guard.Setup, name string, search, writePaths []string) (program, error) {
	candidates := []string{setup.Site.Expand(name)}
	if !strings.Contains(filepath.ToSlash(name), "/") {
		candidates = nil
		for _, folder := range search {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	}
	for _, candidate := range candidates {
		found, err := exec.LookPath(candidate)
		if err != nil {
			continue
		}
		file, err := filepath.EvalSymlinks(found)
		if err != nil {
			continue
		}
		p := program{name: found, file: file}
		return p, p.checkFixed(setup, writePaths)
	}
	return program{}, disabled(setup, "needs the program %q, which is not installed or not on the server's PATH", name)
}

// checkFixed refuses a program that a tool could replace, or a link to it that a tool could redirect.
func (p program) checkFixed(setup guard.Setup, writePaths []string) error {
	folder, err := filepath.EvalSymlinks(filepath.Dir(p.name))
	if err != nil {
		return err
	}
	within := func(folders ...string) bool {
		return anyContains(folders, p.file) || anyContains(folders, p.name) || anyContains(folders, folder)
	}
	for _, place := range diskRoots(setup) {
		if setup.Grant.Writes(place.Root.Name) && within(place.Dir, place.Alias) {
			return disabled(setup, "would run %q from root %q, where a tool could replace it", filepath.Base(p.name), place.Root.Name)
		}
	}
	if within(writePaths...) {
		return disabled(setup, "would run %q from its own write_paths, where it could replace it", filepath.Base(p.name))
	}
	return nil
}

func anyContains(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return policy.Contains(folder, path) })
}
