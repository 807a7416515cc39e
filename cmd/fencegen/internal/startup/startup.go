// Package startup says what a server takes from the way in which a client starts it.
package startup

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var windowsDrive = regexp.MustCompile(`^[A-Za-z]:/`)

// IsRelative reports whether a path depends on the working folder, on the system that goos names.
func IsRelative(path, goos string) bool {
	if goos == "windows" {
		path = strings.ReplaceAll(path, `\`, "/")
		if windowsDrive.MatchString(path) {
			return false
		}
	}
	return path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, "/")
}

// RelativeRoots returns the roots whose path depends on the working folder.
func RelativeRoots(p *policy.Policy, goos string) []policy.Root {
	var roots []policy.Root
	for _, root := range p.Roots {
		if root.StoreKind() == policy.StoreFolder && IsRelative(root.Path, goos) {
			roots = append(roots, root)
		}
	}
	return roots
}

// RelativeFiles returns the policy's other paths that depend on the working folder, sorted.
func RelativeFiles(p *policy.Policy, goos string) []string {
	paths := p.PrivateFiles()
	for _, tool := range p.Tools {
		exec := tool.Abilities().Exec
		if exec == nil {
			continue
		}
		for _, granted := range slices.Concat(exec.ReadPaths, exec.WritePaths) {
			// Only these paths expand variables.
			if !strings.HasPrefix(granted, "$") {
				paths = append(paths, granted)
			}
		}
		// A program with no slash is looked up on the PATH.
		if strings.Contains(exec.Program, "/") && !exec.FindsProgramFromDir() {
			paths = append(paths, exec.Program)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !IsRelative(path, goos) })
	slices.Sort(paths)
	return slices.Compact(paths)
}

// OptInTools returns the tools that, in some mode, are live only with MCP_ALLOW_EXEC=1.
func OptInTools(p *policy.Policy) []policy.Tool {
	var tools []policy.Tool
	for _, tool := range p.Tools {
		needsOptIn := func(mode policy.Mode) bool {
			without := policy.Grant{Mode: &mode}
			with := policy.Grant{Mode: &mode, AllowExec: true}
			return tool.Refused(without) != nil && tool.Refused(with) == nil
		}
		if slices.ContainsFunc(p.Modes, needsOptIn) {
			tools = append(tools, tool)
		}
	}
	return tools
}
