package command

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// runtimeSettings are public files that a runtime reads from a folder of /etc
// that is named for its version. Java's management folder and net.properties are
// left out, since they can hold passwords.
var runtimeSettings = []struct{ folders, files []string }{
	{
		folders: []string{"/etc/java*", "/etc/java/*/*/conf", "/etc/java/*/*/lib"},
		files: []string{
			"jvm.cfg", "jvm-amd64.cfg", "jvm-arm64.cfg", "jvm-aarch64.cfg", "jaxp.properties", "logging.properties", "jfr",
			"accessibility.properties", "sound.properties", "swing.properties",
			"security/java.security", "security/java.policy", "security/default.policy", "security/policy",
			"security/blocked.certs", "security/blacklisted.certs", "security/public_suffix_list.dat", "security/nss.cfg",
		},
	},
	{folders: []string{"/etc/python3*"}, files: []string{"sitecustomize.py", "debian_config"}},
}

// systemFile is one of the system's paths that this machine has.
type systemFile struct {
	// path holds no link.
	path string
	// optional is set for what is named in /etc, which programs can do without.
	optional bool
}

// The search is made once, however many commands a server has.
var (
	offlineFiles = sync.OnceValue(func() []systemFile { return findSystemFiles(false) })
	networkFiles = sync.OnceValue(func() []systemFile { return findSystemFiles(true) })
)

// wantedSystemPaths returns the system's paths as programs spell them. Some may be missing.
func wantedSystemPaths(network bool) []string {
	wanted := policy.SystemPaths(network)
	for _, settings := range runtimeSettings {
		for _, pattern := range settings.folders {
			folders, _ := filepath.Glob(pattern) // the patterns are well formed
			for _, folder := range folders {
				for _, file := range settings.files {
					wanted = append(wanted, filepath.Join(folder, file))
				}
			}
		}
	}
	return wanted
}

func findSystemFiles(network bool) []systemFile {
	var files []systemFile
	for _, path := range wantedSystemPaths(network) {
		resolved, err := filepath.EvalSymlinks(path)
		covers := func(kept systemFile) bool { return strings.HasPrefix(resolved+"/", kept.path+"/") }
		if err == nil && !slices.ContainsFunc(files, covers) {
			files = append(files, systemFile{path: resolved, optional: strings.HasPrefix(path, "/etc/")})
		}
	}
	return files
}

// systemPaths returns what a command may read of the system. An optional file that lies in a root is left to that root's rules.
func systemPaths(network bool, roots []policy.Place) []string {
	files := offlineFiles
	if network {
		files = networkFiles
	}
	var paths []string
	for _, file := range files() {
		if !file.optional || rootAround(roots, file.path) == nil {
			paths = append(paths, file.path)
		}
	}
	return paths
}

// excludeRootsAndPrivateFiles takes the roots and the server's own files out of the system's paths.
// Landlock only adds rights, so a grant on /usr would open all of /usr/src/app.
func excludeRootsAndPrivateFiles(setup guard.Setup, paths, private []string) ([]string, error) {
	var roots []string
	for _, place := range diskRoots(setup) {
		roots = append(roots, place.Dir)
		inside := slices.IndexFunc(paths, func(path string) bool { return policy.Contains(place.Dir, path) })
		if inside >= 0 && (len(place.Root.Deny) > 0 || !slices.Contains(setup.Tool.Roots, place.Root.Name)) {
			return nil, disabled(setup, "needs system files inside %s, whose rules the sandbox would then undo", describeRoot(setup, place.Root.Name))
		}
	}
	var kept []string
	for _, path := range paths {
		kept = append(kept, without(path, roots, private)...)
	}
	return kept, nil
}

// without returns the largest parts of path that hold none of the roots and files.
func without(path string, roots, files []string) []string {
	// A file's journals and rotated copies start with its name.
	isNamedAfter := func(file string) bool { return strings.HasPrefix(path, file) }
	if slices.Contains(roots, path) || slices.ContainsFunc(files, isNamedAfter) {
		return nil
	}
	holds := func(excluded string) bool { return policy.Contains(path, excluded) }
	if !slices.ContainsFunc(slices.Concat(roots, files), holds) {
		return []string{path}
	}
	var parts []string
	entries, _ := os.ReadDir(path) // what cannot be listed is not granted
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			parts = append(parts, without(filepath.Join(path, entry.Name()), roots, files)...)
		}
	}
	return parts
}
