package generator

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// These bound the look at a root, which may be a large tree.
const (
	surveyDepth         = 2
	maxFoldersPerLevel  = 500
	maxEntriesPerFolder = 2000
)

// toolchainMarkers are the names that show which toolchain a project needs.
var toolchainMarkers = map[string]string{
	"go.mod":              policy.ToolchainGo,
	"go.work":             policy.ToolchainGo,
	"package.json":        policy.ToolchainNode,
	"pyproject.toml":      policy.ToolchainPython,
	"requirements.txt":    policy.ToolchainPython,
	"setup.py":            policy.ToolchainPython,
	"Pipfile":             policy.ToolchainPython,
	".venv":               policy.ToolchainPython,
	"Cargo.toml":          policy.ToolchainRust,
	"pom.xml":             policy.ToolchainJava,
	"build.gradle":        policy.ToolchainJava,
	"build.gradle.kts":    policy.ToolchainJava,
	"settings.gradle":     policy.ToolchainJava,
	"settings.gradle.kts": policy.ToolchainJava,
}

// foreignFolders hold other people's projects, or what a build made.
var foreignFolders = []string{"node_modules", "vendor", "third_party", "testdata", "venv", "target", "dist"}

// toolchainsIn returns, sorted, the toolchains that have a marker in the root or a little below it.
func toolchainsIn(root string) []string {
	found := map[string]bool{}
	level := []string{root}
	for range surveyDepth + 1 {
		var next []string
		for _, dir := range level[:min(len(level), maxFoldersPerLevel)] {
			for _, entry := range firstEntries(dir) {
				name := entry.Name()
				if toolchain, isMarker := toolchainMarkers[name]; isMarker {
					found[toolchain] = true
				}
				if entry.IsDir() && !strings.HasPrefix(name, ".") && !slices.Contains(foreignFolders, name) {
					next = append(next, filepath.Join(dir, name))
				}
			}
		}
		slices.Sort(next)
		level = next
	}
	return slices.Sorted(maps.Keys(found))
}

// firstEntries returns as many of a folder's entries as can be read, up to the bound.
func firstEntries(dir string) []fs.DirEntry {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(maxEntriesPerFolder)
	return entries
}
