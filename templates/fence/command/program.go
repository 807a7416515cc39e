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

// program is what argv[0] was found to be at start-up.
type program struct {
	// name is the path as found. It is passed as argv[0], since programs such as busybox act on their name.
	name string
	// file is the same path with its links resolved.
	file string
}

var defaultPath = []string{"/usr/local/bin", "/usr/bin", "/bin"}

// searchPath returns the folders of the server's PATH. It leaves out relative ones, which would find programs in the workspace.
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
		inSystem := !missing && anyContains(system, resolved)
		if err == nil && (inSystem || anyContains(readPaths, resolved)) {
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
		return p, p.checkNotReplaceable(setup, writePaths)
	}
	return program{}, disabled(setup, "needs the program %q, which is not installed or not on the server's PATH", name)
}

// checkNotReplaceable refuses a program that a tool could replace, or a link to it that a tool could redirect.
func (p program) checkNotReplaceable(setup guard.Setup, writePaths []string) error {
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
