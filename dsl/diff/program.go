package diff

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describeProgramRoots returns "" unless the command's program lies in a root.
func (s side) describeProgramRoots(tool *policy.Tool) string {
	roots := dsl.ProgramRoots(s.Policy, tool, dsl.Nowhere)
	if len(roots) == 0 {
		return ""
	}
	return " (a program inside root " + strings.Join(roots, " or ") + ")"
}

// freedProgramRoots returns the old roots that may hold a command's program, and kept it a stub outside a named sandbox
// because the mode wrote them. They no longer do if the mode has stopped writing them, or the tool reaching them.
func (c *comparison) freedProgramRoots(old, now *policy.Tool, oldMode, newMode *policy.Mode) []string {
	can := now.Abilities()
	grant := policy.Grant{Mode: newMode, AllowExec: true}
	neverFallsBack := can.Staged && can.Exec.Sandbox.Fallback == policy.FallbackRefuse
	if can.Exec == nil || neverFallsBack || !isLive(now, grant) {
		return nil
	}
	return slices.DeleteFunc(dsl.ProgramRoots(c.old.Policy, old, dsl.Nowhere), func(root string) bool {
		stillBlocks := grant.Writes(c.newName[root]) && slices.Contains(now.Roots, c.newName[root])
		return !slices.Contains(oldMode.Write, root) || stillBlocks
	})
}
