package diff

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareModes() {
	for i := range c.now.Modes {
		now := &c.now.Modes[i]
		if old := c.old.Mode(now.Name); old != nil {
			c.compareMode(old, now)
		} else {
			c.wider("mode."+now.Name, "mode %s is new: it %s", now.Name, c.now.describeMode(now)).
				withExample(hint{mode: now, onlyWrites: true}, hint{mode: now})
		}
	}
	for _, old := range c.old.Modes {
		if c.now.Mode(old.Name) == nil {
			c.narrower("server", "mode %s is removed", old.Name)
		}
	}
	if !strings.EqualFold(c.old.DefaultMode, c.now.DefaultMode) {
		c.compareDefaultModes(c.old.Mode(c.old.DefaultMode), c.now.Mode(c.now.DefaultMode))
	}
}

// describeMode leaves out a root that an outer pattern keeps every tool from writing.
func (s side) describeMode(mode *policy.Mode) string {
	written := slices.DeleteFunc(slices.Clone(mode.Write), func(root string) bool {
		return s.fixedRestriction(root) != nil && len(s.toolsChanging(mode, root)) == 0
	})
	if len(written) == 0 {
		return "writes no root and " + describeExecGrant(mode.Exec)
	}
	return "writes " + named("root", written) + " and " + describeExecGrant(mode.Exec)
}

func describeExecGrant(grant policy.ExecGrant) string {
	switch grant {
	case policy.ExecOff:
		return "runs no commands"
	case policy.ExecOptIn:
		return "runs commands if " + policy.AllowExecEnv + "=1"
	default:
		return "runs commands with no opt-in"
	}
}

func (c *comparison) compareMode(old, now *policy.Mode) {
	at := "mode." + now.Name
	written := c.renamed(old.Write)
	for _, root := range without(now.Write, written) {
		c.addWrittenRoot(now, root, written)
	}
	for _, root := range without(written, now.Write) {
		c.narrower(at+".write", "mode %s can no longer write root %s", now.Name, root)
	}
	switch {
	case now.Exec > old.Exec:
		c.wider(at+".exec", "mode %s now %s", now.Name, describeExecGrant(now.Exec)).withExample(hint{mode: now, onlyCommands: true})
	case now.Exec < old.Exec:
		c.narrower(at+".exec", "mode %s now %s", now.Name, describeExecGrant(now.Exec))
	}
	c.compareText(at+".refusal", "the refusal of mode "+now.Name, old.Refusal, now.Refusal)
}

// addWrittenRoot records that a mode names one more root in its write, besides the earlier ones.
func (c *comparison) addWrittenRoot(mode *policy.Mode, root string, earlier []string) {
	at := "mode." + mode.Name + ".write"
	restriction := c.now.fixedRestriction(root)
	tools := c.now.toolsChanging(mode, root)
	switch {
	case restriction == nil:
		c.wider(at, "mode %s can now write root %s, with %s", mode.Name, root, nameTools(tools)).
			withExample(hint{mode: mode, root: c.now.Root(root), onlyWrites: true}, hint{mode: mode})
	case len(tools) > 0 || c.now.enablesTool(mode, earlier):
		c.wider(at, "mode %s now names root %s, and so lets a tool do more, although %s", mode.Name, root, restriction).
			withExample(hint{mode: mode})
	default:
		c.wording(at, "mode %s now names root %s, but cannot write it, since %s", mode.Name, root, restriction)
	}
}

// compareDefaultModes compares what a server can do when it is started with no mode.
func (c *comparison) compareDefaultModes(old, now *policy.Mode) {
	kind := c.judgeModeSwitch(old, now, nil)
	c.add(kind, "server.default_mode", "the default mode is now %s, not %s: it %s", now.Name, old.Name, c.now.describeMode(now)).
		withExample(hint{mode: now, inDefaultMode: true, onlyWrites: true}, hint{mode: now, inDefaultMode: true})
}

// judgeModeSwitch says which way access moves for one who had a mode of the old policy, and gets one of the new.
// For remote callers it takes their cohorts, and then counts as a gain only a root or a tool that one of them can use.
func (c *comparison) judgeModeSwitch(old, now *policy.Mode, remote []cohort) Kind {
	written := c.renamed(old.Write)
	allowsMore := now.Exec > old.Exec || c.seesAny(remote, without(now.Write, written))
	allowsLess := now.Exec < old.Exec || !isSubset(written, now.Write)
	for i := range c.now.Tools {
		tool := &c.now.Tools[i]
		oldTool := c.old.tools[tool.Name]
		if oldTool == nil {
			continue
		}
		runs := c.newlyRuns(oldTool, tool, old, now)
		freed := c.freedScratch(oldTool, tool, old, now)
		if remote == nil {
			// For remote callers the modes of all roles count, and compareServedPrograms sees to that.
			freed = slices.Concat(freed, c.freedProgramRoots(oldTool, tool, old, now), c.freedOutsideRoots(oldTool, tool, old, now))
		}
		doesMore := runs.withNamespaces || runs.withoutNamespaces || len(freed) > 0
		for _, allowExec := range []bool{false, true} {
			liveBefore := mayBeLive(oldTool, policy.Grant{Mode: old, AllowExec: allowExec})
			liveNow := mayBeLive(tool, policy.Grant{Mode: now, AllowExec: allowExec})
			switch {
			case liveNow && !liveBefore:
				doesMore = true
			case liveBefore && !liveNow:
				allowsLess = true
			}
		}
		if doesMore && (remote == nil || c.firstCallerOf(tool, callerQuery{cohorts: remote}) != nil) {
			allowsMore = true
		}
	}
	switch {
	case allowsMore:
		return Wider
	case allowsLess:
		return Narrower
	}
	return Wording
}

// seesAny reports whether one of the new policy's roots is open to some caller of the cohorts. With none, the call is on stdio, where all are.
func (c *comparison) seesAny(remote []cohort, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return remote == nil || callerQuery{cohorts: remote, in: []audience{c.now.rootAudience(root)}}.first() != nil
	})
}

func isLive(tool *policy.Tool, grant policy.Grant) bool { return tool.Refused(grant) == nil }

// mayBeLive is isLive, but assumes the worst of a tool of an unknown kind. This guard
// refuses such a tool, but one that knows the kind may serve it in any of its modes.
func mayBeLive(tool *policy.Tool, grant policy.Grant) bool {
	if isUnknown(tool) {
		return slices.Contains(tool.Modes, grant.Mode.Name)
	}
	return isLive(tool, grant)
}

// compareLiveness reports where a tool's own changes switch it on or off. That takes in
// more than its modes: a command that writes fewer roots is live in more of them.
func (c *comparison) compareLiveness(old, now *policy.Tool) {
	at := "tool." + now.Name
	for i := range c.now.Modes {
		mode := &c.now.Modes[i]
		oldMode := c.old.Mode(mode.Name)
		if oldMode == nil {
			continue
		}
		offeredBefore := slices.Contains(old.Modes, oldMode.Name)
		offeredNow := slices.Contains(now.Modes, mode.Name)
		switch {
		case offeredNow && !offeredBefore:
			c.wider(at+".modes", "tool %s is now offered in mode %s", now.Name, mode.Name).withExample(hint{tool: now, mode: mode})
		case offeredBefore && !offeredNow:
			c.narrower(at+".modes", "tool %s is no longer offered in mode %s", now.Name, mode.Name)
		case offeredNow && c.becomesLive(old, now, oldMode, mode):
			c.wider(at, "tool %s is now live in mode %s", now.Name, mode.Name).withExample(hint{tool: now, mode: mode})
		}
	}
}

// becomesLive reports whether a change to the tool itself makes it live in the mode. Changes to the
// mode are reported on their own, so both versions of the tool are judged under the mode's old write.
func (c *comparison) becomesLive(old, now *policy.Tool, oldMode, newMode *policy.Mode) bool {
	writing := func(mode string, roots []string) policy.Grant {
		return policy.Grant{Mode: &policy.Mode{Name: mode, Write: roots, Exec: policy.ExecOn}, AllowExec: true}
	}
	if !isLive(now, policy.Grant{Mode: newMode, AllowExec: true}) {
		return false
	}
	return isLive(now, writing(newMode.Name, c.renamed(oldMode.Write))) && !isLive(old, writing(oldMode.Name, oldMode.Write))
}
