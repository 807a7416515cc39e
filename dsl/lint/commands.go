package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkUnboundCommand leaves a command with no sandbox to the one rule that says it all.
func checkUnboundCommand(b *build, t *liveTool) {
	if !t.Sandboxed() {
		return
	}
	for _, name := range t.Roots {
		if t.changes(name) && b.hasPatterns(b.Policy.Root(name)) {
			b.reportIf(b.probe.changes(t, name), "tool."+t.Name+".exec.writes",
				"Tool %q is a command that writes root %q, so deny and protect do not bind it there.", t.Name, name)
		}
	}
}

// checkSizeLimits leaves a root with patterns to unbound-command, whose fix is the same.
func checkSizeLimits(b *build, t *liveTool) {
	if !t.Sandboxed() {
		return
	}
	for _, name := range t.Roots {
		root := b.Policy.Root(name)
		if root.MaxFileSize > 0 && b.probe.changes(t, name) && !b.hasPatterns(root) {
			b.report("tool."+t.Name+".exec.writes", "Tool %q is a command that writes root %q, so the max_file_size of %s does not bind it.", t.Name, name, root.MaxFileSize)
		}
	}
}

// hasPatterns reports whether the policy means to guard something in this very root. A
// name that an outer root matches at any depth does not count, or no folder could be set aside for a command.
func (b *build) hasPatterns(root *policy.Root) bool {
	if len(root.Deny)+len(root.Protect) > 0 || !b.probe.permits(root.Name, "file", policy.Write) {
		return true
	}
	for _, outer := range b.probe.places {
		relative, ok := below(outer.Dir, b.probe.places[root.Name].Dir)
		leadsIn := func(pattern string) bool { return leadsInto(pattern, strings.Split(policy.Fold(relative), "/")) }
		if ok && outer.Root.Store == nil && (slices.ContainsFunc(outer.Root.Deny, leadsIn) || slices.ContainsFunc(outer.Root.Protect, leadsIn)) {
			return true
		}
	}
	return false
}

// leadsInto reports whether a pattern spells out a way into the folder.
func leadsInto(text string, folder []string) bool {
	pattern, _ := policy.ParsePattern(text) // dsl has found it valid
	for i, segment := range pattern.Segments[:min(len(folder), len(pattern.Segments))] {
		if segment == policy.AnyDepth {
			return i > 0 && !pattern.Negated
		}
		if matched, _ := path.Match(segment, folder[i]); !matched {
			return false
		}
	}
	return !pattern.Negated && len(pattern.Segments) > len(folder)
}

func checkGitHistory(b *build, t *liveTool) {
	if !t.Sandboxed() {
		return
	}
	var roots []string
	for _, name := range t.Roots {
		if len(b.Policy.Root(name).Deny) > 0 && !t.changes(name) && b.probe.permits(name, ".git/objects/pack/pack-0.pack", policy.Read) {
			roots = append(roots, name)
		}
	}
	if len(roots) > 0 {
		b.report("tool."+t.Name+".exec", "Tool %q can read .git in root %s, and so any denied file that was ever committed.", t.Name, quoteAll(roots))
	}
}

func checkSandbox(b *build, t *liveTool) {
	if t.Exec.Unsandboxed {
		b.report("tool."+t.Name+".exec.sandbox", "Tool %q runs %q with all the rights of the server's user.", t.Name, t.Exec.Program)
	}
}

func checkCommandPaths(b *build, t *liveTool) {
	for attribute, paths := range map[string][]string{"read_paths": t.Exec.ReadPaths, "write_paths": t.Exec.WritePaths} {
		if i := slices.IndexFunc(paths, isBroad); i >= 0 {
			b.report("tool."+t.Name+".exec."+attribute, "Tool %q is granted %q, which is or holds a home folder.", t.Name, paths[i])
		}
	}
}
