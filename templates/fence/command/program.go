package command

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// program is what argv[0] was found to be at start-up.
type program struct {
	// name is the path as found. It is passed as argv[0], since programs such as busybox act on their name.
	name string
	// file is the same path with its links resolved. It is granted to the command, unless it is empty.
	file string
	// perCall is set for a program in a root, which each call looks up again.
	perCall bool
}

// isBare reports whether a program's name is one to look for on PATH.
func isBare(name string) bool { return !strings.Contains(filepath.ToSlash(name), "/") }

// isRelative reports whether a program's path starts at a working folder.
func isRelative(name string) bool {
	slashed := filepath.ToSlash(name)
	return !filepath.IsAbs(name) && !strings.HasPrefix(slashed, "/") && !strings.HasPrefix(slashed, "~/")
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

// outsideRoots returns the folders of a search path that lie in no root, given the roots' host paths.
func outsideRoots(search, roots []string) []string {
	// A root around the system's own folders, such as "/", would otherwise leave no program at all.
	isInRoot := func(folder string) bool { return inAny(roots, folder) && !slices.Contains(defaultPath, folder) }
	return slices.DeleteFunc(slices.Clone(search), isInRoot)
}

// splitGranted divides the search path by whether the sandbox lets a command read
// the folder. One in read_paths is kept although it is missing, since it may be made later.
func (c *Command) splitGranted(search, system []string) (granted, ungranted []string) {
	for _, folder := range search {
		resolved, missing, err := confine.RealPath(folder)
		inSystem := !missing && anyContains(system, resolved)
		if err == nil && (inSystem || anyContains(c.declared.read, resolved) || c.toolchains.searches(folder)) {
			granted = append(granted, folder)
		} else {
			ungranted = append(ungranted, folder)
		}
	}
	if len(granted) == 0 {
		return defaultPath, ungranted
	}
	return granted, ungranted
}

// chooseProgram finds the program, or leaves that to each call if it lies in a root.
func (c *Command) chooseProgram(search []string) (program, error) {
	// This comes first, since the refusal of a missing program quotes its path.
	if !isRelative(c.exec.Program) {
		if err := checkProgramNotHidden(c.setup, c.setup.Site.Expand(c.exec.Program)); err != nil {
			return program{}, err
		}
	}
	// An activated virtualenv is first on PATH, and would otherwise hide the toolchain's program.
	if len(c.exec.Toolchains) > 0 {
		search = outsideRoots(search, rootNames(c.roots))
	}
	atStart, err := findProgram(c.setup, c.exec.Program, search, c.declared.write)
	inRoot, ok := c.programInRoot()
	if !ok {
		return atStart, err
	}
	if err == nil && filepath.IsAbs(inRoot.name) {
		// No tool of this server can replace it, so the file that it leads to is granted like any other program's.
		inRoot.file = atStart.file
	}
	if c.exec.Sandbox != nil {
		return inRoot, nil
	}
	return inRoot, c.checkNoToolCanSupply(inRoot)
}

func findProgram(setup guard.Setup, name string, search, writePaths []string) (program, error) {
	candidates := []string{setup.Site.Expand(name)}
	if isBare(name) {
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
		if err := checkProgramNotHidden(setup, found); err != nil {
			return program{}, err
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
		if anyModeWrites(setup, place.Root.Name) && within(place.Dir, place.Alias) {
			return replaceableIn(setup, p, place.Root.Name)
		}
	}
	if within(writePaths...) {
		return disabled(setup, "would run %q from its own write_paths, where it could replace it", filepath.Base(p.name))
	}
	return nil
}

func replaceableIn(setup guard.Setup, p program, root string) error {
	return disabled(setup, "would run %q from %s, where a tool could replace it", filepath.Base(p.name), describeRoot(setup, root))
}
