package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/command"
)

// installation is one toolchain as this machine has it. Its finder fills it in, and then it does not change.
type installation struct {
	*machine
	// read are the host paths that every command may read. They hold no link, and spelled has them as they were found.
	read, spelled []string
	// downloads are the user's own packages, which only the local caller may read. They hold no link.
	downloads []string
	search    []command.SearchFolder
	// withheld says of each path that was not granted why not.
	withheld []string
	// configure sets one call up to use the toolchain.
	configure func(*call) error
}

// admit returns the path with its links resolved, or "" if it is missing or must not be granted.
func (in *installation) admit(path string) string {
	if !filepath.IsAbs(path) || !exists(path) {
		return ""
	}
	if reason := in.whyWithheld(path); reason != "" {
		in.withheld = append(in.withheld, path+" "+reason)
		return ""
	}
	return resolve(path)
}

// grant lets every command read a path, and reports whether it can.
func (in *installation) grant(path string) bool {
	if !filepath.IsAbs(path) || !exists(path) {
		return false
	}
	if !command.IsSystem(path) {
		resolved := in.admit(path)
		if resolved == "" {
			return false
		}
		if !slices.Contains(in.read, resolved) {
			in.read = append(in.read, resolved)
		}
	}
	in.spelled = append(in.spelled, path)
	return true
}

// grantParts grants what the patterns match in a folder. An installation is granted
// by its parts, since its top may hold settings with a password, now or later.
func (in *installation) grantParts(folder string, patterns ...string) {
	for _, pattern := range patterns {
		parent := filepath.Join(folder, filepath.Dir(pattern))
		for _, name := range namesIn(parent) {
			// The folder's own name is kept out of the pattern, since it may hold a wildcard.
			if matches, _ := filepath.Match(filepath.Base(pattern), name); matches {
				in.grant(filepath.Join(parent, name))
			}
		}
	}
}

// grantDownloads lets the local caller read a folder of packages. It returns that with its links resolved, or "" if it cannot.
func (in *installation) grantDownloads(folder string) string {
	resolved := in.admit(folder)
	if resolved != "" {
		in.downloads = append(in.downloads, resolved)
	}
	return resolved
}

// putOnPath adds a folder to the commands' PATH, with the rank of the program through which it was found.
func (in *installation) putOnPath(folder, foundThrough string) {
	before := ""
	for _, entry := range in.Search {
		if foundThrough != "" && filepath.Clean(entry) == filepath.Dir(foundThrough) {
			before = entry
			break
		}
	}
	in.search = append(in.search, command.SearchFolder{Path: folder, Before: before})
}

// use puts the folder of a toolchain's main program on PATH. It fails if that program cannot be granted.
func (in *installation) use(program, foundThrough string) error {
	if !in.grant(program) {
		return fmt.Errorf("%s leads to %q, which cannot be granted", foundThrough, program)
	}
	in.putOnPath(filepath.Dir(program), foundThrough)
	return nil
}

// lookForCompanion finds a program that belongs with the toolchain but is installed by itself, as uv is.
// It returns "" if the toolchain's own folders have it, or if there is only a version manager's shim.
func (in *installation) lookForCompanion(name string) string {
	for _, folder := range in.search {
		if own := filepath.Join(folder.Path, name); exists(own) && in.isGranted(own) {
			return ""
		}
	}
	path, err := in.lookPath(name)
	if err != nil || isShim(path) {
		return ""
	}
	return path
}

func (in *installation) isGranted(path string) bool {
	return command.IsSystem(path) || anyContains(in.read, resolve(path))
}

// isShim reports whether a program only stands for another, which a version manager chooses.
func isShim(path string) bool {
	return filepath.Base(filepath.Dir(path)) == "shims" || filepath.Base(resolve(path)) == "volta-shim"
}

// prefixOf returns the folder around the one that holds a program, as /opt/node is for /opt/node/bin/node.
func prefixOf(program string) string { return filepath.Dir(filepath.Dir(program)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// namesIn returns the sorted names in a folder, or none if it cannot be listed.
func namesIn(folder string) []string {
	entries, _ := os.ReadDir(folder) // most version managers are not installed
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}
