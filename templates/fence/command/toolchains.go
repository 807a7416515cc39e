package command

import (
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file has what a command and package toolchain need to know of each other.

// Toolchains are those of one command, as they were found at start-up. The zero value has none.
type Toolchains struct {
	// Read are the host paths that every call may read. They hold no link.
	Read []string
	// Spelled are the names by which programs look for those. They may lead through links.
	Spelled []string
	// Search are the folders to add to the command's PATH.
	Search []SearchFolder
	// Provide prepares the caller's cache for one call. It may be nil.
	Provide func(ToolchainRequest) (Provision, error)
}

// SearchFolder is a folder that holds a toolchain's programs.
type SearchFolder struct {
	Path string
	// Before is the entry of the server's PATH through which they were found, such as a
	// folder of shims. The folder takes its rank. If it is empty, the folder comes last.
	Before string
}

// ToolchainRequest describes one call.
type ToolchainRequest struct {
	Caller guard.Caller
	// Roles is nil where roles bind nothing.
	Roles []string
	// Folders are the one in which the command starts, and then those around it up to the top of its root.
	// There are none if it starts in its private folder.
	Folders []confine.File
	// Env holds the variables that the command has so far, as NAME=value. Of two with one name, the later counts.
	Env []string
}

// Provision is what the toolchains add to one call.
type Provision struct {
	// Read and Write are host paths that hold no link.
	Read, Write []string
	// Env holds NAME=value, and takes precedence over the request's.
	Env []string
	// Chosen are the folders of the versions that the project asks for. A bare program is looked for there first.
	Chosen []string
}

// searchWith returns the search path with the toolchains' folders in their places.
// One that is on it already keeps its rank, since moving /usr/bin forward would hide other toolchains.
func (t Toolchains) searchWith(search []string) []string {
	var merged []string
	for _, entry := range append(slices.Clone(search), "") {
		for _, folder := range t.Search {
			isOnPath := slices.Contains(merged, folder.Path) || IsSystem(folder.Path) && slices.Contains(search, folder.Path)
			if folder.Before == entry && !isOnPath {
				merged = append(merged, folder.Path)
			}
		}
		if entry != "" && !slices.Contains(merged, entry) {
			merged = append(merged, entry)
		}
	}
	return merged
}

func (t Toolchains) searches(folder string) bool {
	return slices.ContainsFunc(t.Search, func(own SearchFolder) bool { return own.Path == folder })
}

// IsSystem reports whether a host path lies in the system's folders, which every command may read.
func IsSystem(path string) bool {
	resolved, _, err := confine.RealPath(path)
	holds := func(file systemFile) bool { return policy.Contains(file.path, resolved) }
	return err == nil && slices.ContainsFunc(offlineFiles(), holds)
}

// Surroundings are what the search for a toolchain must know of the server.
type Surroundings struct {
	// Search has the folders of the server's PATH that lie outside every root.
	Search []string
	// Roots has the host paths of all roots, also as the policy spells them.
	Roots []string
	// Private has the server's own files and folders, which include Caches.
	Private []string
	// Caches is the folder of the toolchains' caches, or "" if there is no home folder to keep it in.
	Caches string
}

// SurroundingsOf returns the surroundings of a tool's server.
func SurroundingsOf(setup guard.Setup) (Surroundings, error) {
	private, err := privateFiles(setup)
	if err != nil {
		return Surroundings{}, err
	}
	roots := rootNames(diskRoots(setup))
	return Surroundings{
		Search:  outsideRoots(searchPath(setup.Getenv), roots),
		Roots:   roots,
		Private: private,
		Caches:  cacheFolder(setup),
	}, nil
}

// InRoot reports whether a host path is spelled through a root, or leads into one.
func (s Surroundings) InRoot(path string) bool { return inAny(s.Roots, path) }

// Elsewhere returns the largest parts of the machine that hold no root and none of the server's own files.
func (s Surroundings) Elsewhere() []string { return without("/", s.Roots, s.Private) }

// cacheFolder returns where the toolchains' caches are kept, or "" if there is no such place.
func cacheFolder(setup guard.Setup) string {
	// The XDG specification says to ignore a relative path.
	base := setup.Getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(base) {
		if setup.Site.Home == "" {
			return ""
		}
		base = filepath.Join(setup.Site.Home, ".cache")
	}
	return filepath.Join(base, "fencegen", "toolchains")
}

func usesToolchains(p *policy.Policy) bool {
	return slices.ContainsFunc(p.Tools, func(t policy.Tool) bool {
		exec := t.Abilities().Exec
		return exec != nil && len(exec.Toolchains) > 0
	})
}
