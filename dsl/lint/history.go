package lint

import "github.com/fencegen/fencegen/templates/fence/policy"

func checkUnrecordedCommand(b *build, t *liveTool) {
	if !t.mayRunUnstaged() {
		return
	}
	for _, name := range t.Roots {
		if b.Policy.Root(name).History != nil && b.probe.canChange(t, name) {
			b.report("tool."+t.Name+".exec.writes",
				"Tool %q is a command that writes root %q%s, so the root's history misses its changes.", t.Name, name, t.whenUnstaged())
		}
	}
}

// checkNoHistory skips a root that a command writes unstaged, since a history block would then be a finding.
func checkNoHistory(b *build, root *policy.Root) {
	if root.History != nil || b.isMemoryRoot(root) || !isFolder(root) {
		return
	}
	if b.anyTool(func(t *liveTool) bool { return t.mayRunUnstaged() && b.probe.canChange(t, root.Name) }) {
		return
	}
	for _, t := range b.tools {
		// An undo changes only what a history has recorded, and a history would not record a git built-in.
		wouldBeRecorded := t.can.Kind != policy.KindHistory && !t.can.Git
		if wouldBeRecorded && t.isDestructive() && b.probe.canChange(t, root.Name) {
			b.report("root."+root.Name, "Tool %q can overwrite or delete in root %q, and nothing can undo that.", t.Name, root.Name)
			return
		}
	}
}
