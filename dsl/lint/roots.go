package lint

import (
	"path"
	"regexp"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The probes are the few names that any fair list covers, so a hand-written one can pass.
var (
	secretProbes  = []string{".env", "app/.env", "server.pem", "server.key", ".ssh/id_rsa", ".ssh/id_ed25519"}
	startupProbes = []string{".git/hooks/pre-commit", ".git/config", ".mcp.json", ".vscode/tasks.json", ".claude/settings.json", ".envrc", ".bashrc"}
)

// broadFolder matches a cleaned, folded path that is a disk or a home folder, or
// holds one, on any system: the server may not run where lint does.
var broadFolder = regexp.MustCompile(`^(?:(?:[a-z]:)?(?:/|/root|/(?:home|users)(?:/[^/]+)?)|[a-z]:)$`)

func isBroad(folder string) bool {
	folder = strings.ReplaceAll(folder, `\`, "/")
	for _, home := range []string{"~", "$HOME", "${HOME}"} {
		if folder == home || strings.HasPrefix(folder, home+"/") {
			folder = "/home/user" + folder[len(home):]
		}
	}
	return broadFolder.MatchString(path.Clean(policy.Fold(folder)))
}

func checkBroadRoot(b *build, root *policy.Root) {
	if isBroad(root.Path) {
		b.report("root."+root.Name+".path", "Root %q is %q, which is or holds a home folder.", root.Name, root.Path)
	}
}

// checkSecrets passes over a memory root, which holds only what the model put there.
func checkSecrets(b *build, root *policy.Root) {
	if !b.isReached(root) || b.isMemoryRoot(root) {
		return
	}
	if open := b.probe.permitted(root.Name, secretProbes, policy.Read); len(open) > 0 {
		b.report("root."+root.Name+".deny", "Root %q does not deny %s.", root.Name, quoteAll(open))
	}
}

func checkStartupFiles(b *build, root *policy.Root) {
	if !b.anyTool(func(t *liveTool) bool { return !t.isMemory() && t.changes(root.Name) }) {
		return
	}
	if open := b.probe.permitted(root.Name, startupProbes, policy.Write); len(open) > 0 {
		b.report("root."+root.Name+".protect", "Root %q is writable, and does not protect %s.", root.Name, quoteAll(open))
	}
}

// checkRestrictedRoot reports a nested root that a tool is granted, and that an outer pattern takes away again.
func checkRestrictedRoot(b *build, root *policy.Root) {
	if b.probe.layout == nil {
		return
	}
	by := b.probe.layout.Restriction(root.Name, "")
	if by == nil {
		return
	}
	for _, t := range b.tools {
		switch changes := b.probe.changes(t, root.Name); {
		case by.Denied && t.reaches(root.Name) && !changes:
			b.report("root."+root.Name+".path", "Root %q is out of the reach of tool %q, since %s.", root.Name, t.Name, by)
			return
		case t.changes(root.Name) && !changes:
			b.report("root."+root.Name+".path", "Root %q is read-only for tool %q, which is meant to write it, since %s.", root.Name, t.Name, by)
			return
		}
	}
}

func (b *build) isMemoryRoot(root *policy.Root) bool {
	return b.anyTool(func(t *liveTool) bool { return t.isMemory() && t.reaches(root.Name) })
}

func (b *build) isReached(root *policy.Root) bool {
	return b.anyTool(func(t *liveTool) bool { return t.reaches(root.Name) })
}
