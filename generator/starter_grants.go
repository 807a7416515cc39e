package generator

import (
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// grantScript lets the child read a script, or a folder of code, and the packages that it would find from there.
func (c *childSurvey) grantScript(script string) {
	// A package needs its dependencies, which lie beside it.
	if modules := enclosingModules(script); modules != "" {
		c.grant(modules)
		return
	}
	folder := script
	if !isFolder(script) {
		folder = filepath.Dir(script)
	}
	c.grantBeside(script, folder)
	if c.toolchain != policy.ToolchainNode {
		return
	}
	// Node reads the nearest package.json to learn what kind of module a script is.
	if project := nearest(folder, "package.json"); project != "" {
		c.grant(realPathOf(filepath.Join(project, "package.json")))
	}
	if project := nearestWhere(folder, func(dir string) bool { return isFolder(filepath.Join(dir, "node_modules")) }); project != "" {
		c.grant(realPathOf(filepath.Join(project, "node_modules")))
	}
}

// grantBeside grants the folder in which code finds its other files, or failing that the code alone.
func (c *childSurvey) grantBeside(code, folder string) {
	switch {
	case c.grant(folder):
		c.noteSecretsIn(folder)
	case !c.grant(code):
		c.note("The server's code in %q cannot be set apart from the root or your home folder. Move it to a folder of its own.", folder)
	case !c.inRoot(code):
		c.note("The server can read %q, but not all of its folder. Add to read_paths what else it needs.", code)
	}
}

// noteSecretsIn warns that no pattern hides a file in read_paths.
func (c *childSurvey) noteSecretsIn(folder string) {
	if file := filepath.Join(folder, ".env"); isRegularFile(file) && !c.inRoot(folder) {
		c.note("Warning: the server can read %q, which is in read_paths.", file)
	}
}

// enclosingModules returns the outermost node_modules that holds a file, or "".
func enclosingModules(file string) string {
	found := ""
	for dir := file; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "node_modules" {
			found = dir
		}
	}
	return found
}

// venvOf returns the Python virtual environment in whose bin folder a program lies, or "".
func venvOf(program string) string {
	venv := filepath.Dir(filepath.Dir(program))
	if filepath.IsAbs(venv) && isRegularFile(filepath.Join(venv, "pyvenv.cfg")) {
		return venv
	}
	return ""
}

// grantVenv reports whether the program is in a virtual environment.
func (c *childSurvey) grantVenv(program string) bool {
	venv := venvOf(program)
	if venv == "" {
		return false
	}
	c.toolchain = policy.ToolchainPython
	c.grant(realPathOf(venv))
	return true
}

// grant lets the child read a real path, and keeps it from changing that. It reports false, and
// grants nothing, for a folder that is or holds the root or the home folder.
func (c *childSurvey) grant(path string) bool {
	if policy.Contains(path, c.place.home) || c.place.root != "" && policy.Contains(path, c.place.root) {
		return false
	}
	if !c.inRoot(path) {
		c.readPaths = append(c.readPaths, path)
		return true
	}
	// The root is readable already, and read_paths may not overlap it.
	relative, _ := filepath.Rel(c.place.root, path) // Both are absolute.
	pattern := "/" + patternEscaper.Replace(filepath.ToSlash(relative))
	if !slices.Contains(c.protect, pattern) {
		c.protect = append(c.protect, pattern)
	}
	return true
}

// outermost leaves out of sorted paths those that another holds.
func outermost(sorted []string) []string {
	var kept []string
	for _, path := range sorted {
		if !slices.ContainsFunc(kept, func(outer string) bool { return policy.Contains(outer, path) }) {
			kept = append(kept, path)
		}
	}
	return kept
}
