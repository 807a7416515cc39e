package generator

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// enclosing is the module that an output folder is part of.
type enclosing struct {
	dir string
	// importPath is that of the output folder.
	importPath string
	// file is the module's go.mod. It is nil if there is none, and the output folder is to become a module.
	file *modfile.File
	// digest is that of go.mod.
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
	relative, err := filepath.Rel(dir, out)
	if err != nil {
		return enclosing{}, err
	}
	importPath := path.Join(file.Module.Mod.Path, filepath.ToSlash(relative))
	if err := module.CheckImportPath(importPath); err != nil {
		return enclosing{}, fmt.Errorf("inside the module at %s, the output folder's name must suit Go: %w", dir, err)
	}
	return enclosing{dir: dir, importPath: importPath, file: file, digest: digest(data)}, nil
}

// isAt reports whether dir is the module's folder, by whatever name.
func (m enclosing) isAt(dir string) bool {
	own, err := os.Stat(m.dir)
	if err != nil {
		return false
	}
	other, err := os.Stat(dir)
	return err == nil && os.SameFile(own, other)
}

// goGet returns the command line that adds requirements to the module.
func (m enclosing) goGet(lacked []string) string {
	return "go get " + strings.Join(lacked, " ") + " && " + m.tidyCommand()
}

// tidyCommand returns the command line that brings go.mod, go.sum and any vendor folder in line with the code.
func (m enclosing) tidyCommand() string {
	const tidy = "go mod tidy"
	top := m.vendoringDir()
	switch {
	case top == "":
		return tidy
	case isFile(filepath.Join(top, "go.work")):
		return tidy + " && go work vendor"
	}
	return tidy + " && go mod vendor"
}

// vendorList names the vendored modules and packages.
const vendorList = "vendor/modules.txt"

// vendoringDir returns the folder of the workspace or module whose vendor folder serves the module, or "".
func (m enclosing) vendoringDir() string {
	workspace := nearest(m.dir, "go.work")
	switch {
	case workspace != "" && isFile(filepath.Join(workspace, vendorList)):
		return workspace
	case isFile(filepath.Join(m.dir, vendorList)):
		return m.dir
	}
	return ""
}

// nearest returns dir, or the first folder above it, that has a file of this name. It returns "" if none has.
func nearest(dir, name string) string {
	return nearestWhere(dir, func(folder string) bool { return isFile(filepath.Join(folder, name)) })
}

// nearestWhere returns dir, or the first folder above it, that suits. It returns "" if none does.
func nearestWhere(dir string, suits func(folder string) bool) string {
	for !suits(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
	return dir
}

func isFile(hostPath string) bool {
	info, err := os.Stat(hostPath)
	return err == nil && !info.IsDir()
}
