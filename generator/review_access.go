package generator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// toolAccess is what the guard lets a tool do.
type toolAccess struct {
	everLive bool
	// modes has an entry for each mode of the build, in order.
	modes []modeAccess
	// changed are the roots that the tool can change in some mode.
	changed []string
	// onlyRead are its other roots, less those that an outer pattern denies.
	onlyRead []string
}

// modeAccess is what the guard lets a tool do in one mode, with MCP_ALLOW_EXEC=1.
type modeAccess struct {
	state    string
	live     bool
	readOnly bool
	// changes holds the roots that the tool can change.
	changes map[string]bool
	// discards holds the roots that are scratch.
	discards map[string]bool
}

// accessOfTools returns the access of every tool, by name. Asking the guard about one tool can take
// time in the square of the number of roots, so tools that it cannot tell apart share an answer.
func (b *buildReview) accessOfTools() map[string]*toolAccess {
	byName := map[string]*toolAccess{}
	byKey := map[string]*toolAccess{}
	tools := b.policy.OfferTools()
	for i := range b.policy.Tools {
		tools = append(tools, &b.policy.Tools[i])
	}
	for _, tool := range tools {
		key := accessKey(tool)
		if byKey[key] == nil {
			byKey[key] = b.accessOf(tool)
		}
		byName[tool.Name] = byKey[key]
	}
	return byName
}

// accessKey holds all of a tool that accessOf depends on. A test changes each field of a tool to check that.
func accessKey(tool *policy.Tool) string {
	can := tool.Abilities()
	var exec policy.Exec
	if can.Exec != nil {
		exec = *can.Exec
	}
	return fmt.Sprintln(
		can.Kind, can.ChangesRoots, can.Opaque, can.Sandboxed, can.Staged, can.AlwaysStaged, can.Effects,
		exec.Dir, exec.Writes, exec.WritesGranted, exec.Scratch, exec.OptIn,
		tool.Builtin, tool.Modes, tool.Unlisted, tool.Approval, tool.ApprovesChanges, strings.Join(tool.Roots, " "),
	)
}

func (b *buildReview) accessOf(tool *policy.Tool) *toolAccess {
	access := &toolAccess{everLive: b.policy.EverLive(tool)}
	for i := range b.policy.Modes {
		access.modes = append(access.modes, accessInMode(b.layout, &b.policy.Modes[i], tool))
	}
	for _, root := range tool.Roots {
		by := b.restrictions[root]
		switch {
		case access.everChanges(root):
			access.changed = append(access.changed, root)
		case by == nil || !by.Denied:
			access.onlyRead = append(access.onlyRead, root)
		}
	}
	return access
}

// everChanges reports whether the tool can change the root in any mode.
func (a *toolAccess) everChanges(root string) bool {
	return slices.ContainsFunc(a.modes, func(mode modeAccess) bool { return mode.changes[root] })
}

func accessInMode(layout *policy.Layout, mode *policy.Mode, tool *policy.Tool) modeAccess {
	grant := policy.Grant{Mode: mode, AllowExec: true}
	reach := layout.Reach(tool, grant)
	if reach.Refused() != nil {
		if tool.Unlisted {
			return modeAccess{state: "unlisted"}
		}
		return modeAccess{state: "stub"}
	}
	access := modeAccess{live: true, readOnly: reach.Effects().ReadOnly, changes: map[string]bool{}, discards: map[string]bool{}}
	for _, root := range tool.Roots {
		if reach.Changes(root) {
			access.changes[root] = true
		}
		if tool.Discards(grant, root) && !isDenied(layout, root) {
			access.discards[root] = true
		}
	}
	access.state = liveState(tool, grant, access)
	return access
}

// isDenied reports whether a pattern of an outer root puts the root out of reach.
func isDenied(layout *policy.Layout, root string) bool {
	by := layout.Restriction(root, "")
	return by != nil && by.Denied
}

// liveState says what a live tool does. Its access takes the patterns of outer roots into account.
func liveState(tool *policy.Tool, grant policy.Grant, access modeAccess) string {
	isWritingBuiltin := !tool.Abilities().RunsCode && !tool.Effects(grant).ReadOnly
	if isWritingBuiltin && access.readOnly {
		// Outer patterns restrict each root that the tool would write.
		return "refuses every path"
	}
	var state string
	switch {
	case !access.readOnly:
		state = "writes"
	case tool.Abilities().Opaque:
		// The guard cannot see what a handler or the network does, so this rests on the policy's word.
		state = "claims to read"
	default:
		state = "reads"
	}
	if len(access.discards) > 0 {
		state += ", with scratch"
	}
	if tool.Approval {
		state += ", if approved"
	}
	if tool.ApprovesChanges && len(access.changes) > 0 {
		state += ", if its changes are approved"
	}
	if tool.Refused(policy.Grant{Mode: grant.Mode}) != nil {
		state += ", with " + policy.AllowExecEnv + "=1"
	}
	return state
}

// States says in a few words what a tool is in each mode of a valid policy.
func States(p *policy.Policy, tool *policy.Tool) []string {
	layout, err := p.Layout(dsl.Nowhere)
	if err != nil {
		return slices.Repeat([]string{"unknown"}, len(p.Modes))
	}
	states := make([]string, len(p.Modes))
	for i := range p.Modes {
		states[i] = accessInMode(layout, &p.Modes[i], tool).state
	}
	return states
}
