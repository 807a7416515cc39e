package dsl

// This file requires a policy to state what the guard cannot find out about a tool.

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkOpaqueTool reports all that the tool lacks in one run: read_only, and the modes that read_only = false needs.
func (d *decoder) checkOpaqueTool(t *declaredTool) {
	can := t.Abilities()
	if !can.Opaque {
		return
	}
	reason := "The guard cannot see the effects of a handler, or of a command with network, write_paths or no sandbox."
	if can.Upstream != nil {
		reason = "The guard cannot see the effects of an upstream's tool, and servers' own hints are often missing or wrong."
	}
	at := t.body.block.DefRange
	// For these tools read_only = true is an error, so it is known already that they need modes.
	changesThings := t.Claims.ReadOnly == policy.No || can.ChangesRoots ||
		t.Claims.ReadOnly == policy.Unstated && t.Claims.Destructive == policy.Yes
	hasModes := t.body.has(toolModes)
	if t.Claims.ReadOnly == policy.Unstated {
		advice := adviseClaim(t, "false")
		if !changesThings {
			advice = adviseClaim(t, "true") + " If it can change anything, write false there"
			if !hasModes {
				advice += ", and also " + d.adviseModes(&t.Tool)
			}
			advice += "."
		}
		d.problems.add(at, "Tool "+quoted(t.Name)+" must state read_only", "%s %s", reason, advice)
	}
	if changesThings && !hasModes {
		d.problems.add(at, "Tool "+quoted(t.Name)+" must state modes", "%s It is not read-only, so %s.", reason, d.adviseModes(&t.Tool))
	}
}

// adviseClaim returns a sentence that adds read_only to the tool. A second annotations block would be an error.
func adviseClaim(t *declaredTool, value string) string {
	if len(t.body.blocksOf(annotationsBlock)) > 0 {
		return fmt.Sprintf("Add read_only = %s to its annotations.", value)
	}
	return fmt.Sprintf("Add annotations { read_only = %s }.", value)
}

// adviseModes returns a clause that gives the tool a mode in which it is live, and which does not promise to change nothing.
func (d *decoder) adviseModes(t *policy.Tool) string {
	const start = "say where it may change things: "
	for i := range d.policy.Modes {
		mode := &d.policy.Modes[i]
		if !isReadonlyMode(mode.Name) && t.Refused(policy.Grant{Mode: mode, AllowExec: true}) == nil {
			return start + "modes = [mode." + mode.Name + "]"
		}
	}
	if slices.ContainsFunc(d.policy.Modes, func(m policy.Mode) bool { return !isReadonlyMode(m.Name) }) {
		return start + "modes = [mode.…]"
	}
	return start + "modes = [mode.write], and declare " + d.doc.newModeFor(t)
}
