package lint

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// liveTool is a tool that some way of starting the server makes live.
//
// The guard refuses a tool of an unknown kind, but a guard that knows the kind would serve it.
// So lint takes such a tool to be live in each of its modes, with the worst abilities.
type liveTool struct {
	*policy.Tool
	can policy.Abilities
	// grants has one grant for each mode in which the tool can be live.
	grants []policy.Grant
	// knownArgv is nil until [liveTool.argv] has made it.
	knownArgv []argument
}

func liveTools(p *policy.Policy) []*liveTool {
	declared := make([]*policy.Tool, len(p.Tools))
	for i := range p.Tools {
		declared[i] = &p.Tools[i]
	}
	return liveAmong(p, declared)
}

func liveAmong(p *policy.Policy, declared []*policy.Tool) []*liveTool {
	var tools []*liveTool
	for _, tool := range declared {
		t := &liveTool{Tool: tool, can: tool.Abilities()}
		for m := range p.Modes {
			grant := policy.Grant{Mode: &p.Modes[m], AllowExec: true}
			if t.isLive(grant) {
				t.grants = append(t.grants, grant)
			}
		}
		if len(t.grants) > 0 {
			tools = append(tools, t)
		}
	}
	return tools
}

func (t *liveTool) isUnknown() bool { return t.can.Kind == policy.KindUnknown }
func (t *liveTool) isMemory() bool  { return t.can.Kind == policy.KindMemory }
func (t *liveTool) isCommand() bool { return t.can.Exec != nil }

func (t *liveTool) isUpstream() bool { return t.can.Upstream != nil }

// isChild reports whether the tool is served by an upstream that the server starts. Its argv has no parameters.
func (t *liveTool) isChild() bool { return t.isUpstream() && t.isCommand() }

// isRemote reports whether the tool is served by an upstream that is reached over HTTP.
func (t *liveTool) isRemote() bool { return t.isUpstream() && !t.isCommand() }

// execAddress returns the address of the exec block that starts the tool's program.
func (t *liveTool) execAddress() string {
	if t.isUpstream() {
		return t.upstreamAddress() + ".exec"
	}
	return "tool." + t.Name + ".exec"
}

func (t *liveTool) upstreamAddress() string { return "upstream." + t.can.Upstream.Name }

// subject starts a sentence about the tool's program. It is the same for all tools of an upstream, so they share a finding.
func (t *liveTool) subject() string { return group{{tool: t}}.subject() }

// hasOwnArgv reports whether the tool is a command whose argv the policy wrote.
func (t *liveTool) hasOwnArgv() bool { return t.can.Kind == policy.KindCommand && !t.can.BuiltIn }

// isBoundByDeny reports whether the tool is a command that reaches the root, and that its sandbox always keeps from denied files there.
func (t *liveTool) isBoundByDeny(root string) bool {
	isUnbound := t.mayRunUnstaged() && t.isGrantedWrite(root)
	return t.can.Sandboxed && t.reaches(root) && !isUnbound
}

// mayRunUnstaged reports whether the tool is a command whose changes can reach a root unjudged, on some machine.
// A git built-in is not staged either, but the server judges what it changes.
func (t *liveTool) mayRunUnstaged() bool { return t.isCommand() && !t.can.AlwaysStaged && !t.can.Git }

// changesOnlyGitData reports whether the tool is a git built-in that leaves every file outside .git as it is.
func (t *liveTool) changesOnlyGitData() bool {
	return t.can.Git && t.Builtin != policy.GitCheckoutBuiltin
}

// whenUnstaged returns the words that a message adds for a command which is unstaged only by its sandbox's fallback.
func (t *liveTool) whenUnstaged() string {
	if !t.can.Staged {
		return ""
	}
	return fmt.Sprintf(" unstaged where sandbox %q falls back to the basic one", t.can.Exec.Sandbox.Name)
}

func (t *liveTool) isLive(grant policy.Grant) bool {
	if t.isUnknown() {
		return slices.Contains(t.Modes, grant.Mode.Name)
	}
	return t.Refused(grant) == nil
}

// effects returns what the tool does under a grant that makes it live.
func (t *liveTool) effects(grant policy.Grant) policy.Annotations {
	if t.isUnknown() {
		return t.can.Effects
	}
	return t.Effects(grant)
}

// claimedEffects is effects as the policy's annotations correct them. No claim is believed of an unknown kind.
func (t *liveTool) claimedEffects(grant policy.Grant) policy.Annotations {
	if t.isUnknown() {
		return t.can.Effects
	}
	return t.Annotations(grant)
}

// isDestructive reports whether the tool can overwrite or delete in some mode, unless the policy claims otherwise.
func (t *liveTool) isDestructive() bool {
	return slices.ContainsFunc(t.grants, func(g policy.Grant) bool { return t.claimedEffects(g).Destructive })
}

// reaches reports whether the tool can open anything in the root.
func (t *liveTool) reaches(root string) bool {
	if !slices.Contains(t.Roots, root) {
		return false
	}
	if t.can.Kind == policy.KindHandler || t.isRemote() {
		// Neither is given a root, so each gets at its files only through its path parameters.
		return slices.ContainsFunc(t.Params, policy.Param.HoldsPath)
	}
	return true
}

// writesUnder reports whether the grant lets the tool change the root.
func (t *liveTool) writesUnder(grant policy.Grant, root string) bool {
	return t.can.ChangesRoots && t.Writes(grant, root)
}

// isGrantedWrite reports whether some mode lets the tool change the root.
// An outer root's pattern may still prevent that: see [prober.canChange].
func (t *liveTool) isGrantedWrite(root string) bool {
	return slices.ContainsFunc(t.grants, func(g policy.Grant) bool { return t.writesUnder(g, root) })
}

// isGrantedFiles is isGrantedWrite for the rules about a root's ordinary files.
func (t *liveTool) isGrantedFiles(root string) bool {
	return t.isGrantedWrite(root) && !t.changesOnlyGitData()
}
