package lint

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkNoHistory skips a root that a command writes unstaged, since a history block would then be a finding.
func checkNoHistory(b *build, root *policy.Root) {
	if root.History != nil || b.isMemoryRoot(root) || !isFolder(root) {
		return
	}
	if b.anyTool(func(t *liveTool) bool { return t.mayRunUnstaged() && b.probe.canChange(t, root.Name) }) {
		return
	}
	address := "root." + root.Name
	// A history block is an error in a root that is the memory tool's in any environment.
	mayHaveHistory := !slices.ContainsFunc(b.review.builds, func(other *build) bool { return other.isMemoryRoot(root) })
	describe := func(g group) wording {
		return wording{message: fmt.Sprintf("%s can overwrite or delete in root %q, and nothing can undo that.", g.subject(), root.Name)}
	}
	for _, t := range b.tools {
		// An undo changes only what a history has recorded, and a history would record neither a git built-in nor a remote upstream.
		wouldBeRecorded := t.can.Kind != policy.KindHistory && !t.can.Git && !t.isRemote()
		if !wouldBeRecorded || !t.isDestructive() || !b.probe.canChange(t, root.Name) {
			continue
		}
		if mayHaveHistory {
			b.reportShare(share{tool: t, cause: address, describe: describe})
		} else {
			b.keepAllowFor(address)
		}
	}
}
