package diff

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compareSandboxes compares two commands that both run in a sandbox, whether the basic one or a named one.
// The name of a sandbox only chooses its caches, which compareCaches sees to.
func (c *comparison) compareSandboxes(tool *policy.Tool, old, now *policy.Sandbox) {
	at, subject := c.findOwner(tool)
	at += ".exec.sandbox"
	switch {
	case old != nil && now != nil:
		c.compareNamedSandboxes(tool, old, now)
	case old != nil:
		c.wider(at, "%s now runs in the basic sandbox, which has no limits, and where no pattern binds it in a root that it writes", subject)
	case now != nil:
		if program := c.now.describeProgramRoots(tool); program != "" {
			c.wider(at, "%s can now run %q%s in a mode that writes there", subject, tool.Abilities().Exec.Program, program)
		}
		// Neither sandbox allows all that the other does, so the reader is told of both directions.
		c.wider(at, "%s gets its own loopback, /proc and /dev/shm from sandbox %s, and can use chmod and setsid", subject, now.Name)
		where := ""
		if now.Fallback == policy.FallbackBasic {
			where = ", where namespaces can be had"
		}
		c.narrower(at, "%s is now bound by deny, protect and the limits of sandbox %s%s", subject, now.Name, where)
	}
}

func (c *comparison) compareNamedSandboxes(tool *policy.Tool, old, now *policy.Sandbox) {
	at, subject := c.findSetting(tool, "memory")
	compareLimit(c, at, "the memory of "+subject, old.Memory, now.Memory, policy.Size.String)
	at, subject = c.findSetting(tool, "processes")
	compareLimit(c, at, "the number of processes of "+subject, old.Processes, now.Processes, strconv.Itoa)
	at, subject = c.findSetting(tool, "disk")
	compareLimit(c, at, "the disk space of "+subject, old.Disk, now.Disk, policy.Size.String)

	if old.Fallback == now.Fallback {
		return
	}
	kind := Wider
	if now.Fallback < old.Fallback {
		kind = Narrower
	}
	at, subject = c.findSetting(tool, "fallback")
	c.add(kind, at, "where namespaces cannot be had, %s now %s", subject, describeFallback(now.Fallback))
}

func describeFallback(fallback policy.Fallback) string {
	switch fallback {
	case policy.FallbackRefuse:
		return "is a stub"
	case policy.FallbackReadOnly:
		return "runs in the basic sandbox if it writes no root, and is otherwise a stub"
	default:
		return "runs in the basic sandbox, where no pattern binds it in a root that it writes"
	}
}

// findSetting returns where a command of the new policy gets an attribute from, and whose that is.
// So a change in a sandbox block is told once, and not for each command in it.
func (c *comparison) findSetting(tool *policy.Tool, attribute string) (address, subject string) {
	block, subject := c.findOwner(tool)
	block += ".exec"
	old := c.old.tools[tool.Name].Abilities().Exec.Sandbox
	now := tool.Abilities().Exec.Sandbox
	switch {
	case now == nil, c.old.hasAttribute(block, attribute), c.now.hasAttribute(block, attribute):
		return block + "." + attribute, subject
	case old == nil || old.Name != now.Name:
		return block + ".sandbox", subject
	}
	return "sandbox." + now.Name + "." + attribute, "a command in sandbox " + now.Name
}

func (c *comparison) compareNetwork(tool *policy.Tool, old, now *policy.Exec) {
	at, subject := c.findSetting(tool, "network")
	gain := func(what string) { c.wider(at, "%s can now %s", c.nameUsers(tool, "network"), what) }
	switch {
	case old.Network && now.Network:
	case now.Network && len(old.Hosts) > 0:
		gain("use the network to reach any host, and not only " + quotedList(old.Hosts))
	case now.Network:
		gain("use the network")
	case old.Network && len(now.Hosts) > 0:
		c.narrower(at, "%s can now reach only %s", subject, quotedList(now.Hosts))
	case old.Network:
		c.narrower(at, "%s can no longer use the network", subject)
	default:
		if added := notCovered(now.Hosts, old.Hosts); len(added) > 0 {
			gain("reach " + quotedList(added))
		}
		if removed := notCovered(old.Hosts, now.Hosts); len(removed) > 0 {
			c.narrower(at, "%s can no longer reach all of %s", subject, quotedList(removed))
		}
	}
}

// nameUsers returns the subject of findSetting. For a setting of a sandbox block, it names the tools that take it from there.
func (c *comparison) nameUsers(tool *policy.Tool, attribute string) phrase {
	at, subject := c.findSetting(tool, attribute)
	if !strings.HasPrefix(at, "sandbox.") {
		return phrasef("%s", subject)
	}
	if known, ok := c.usersOf[at]; ok {
		return known
	}
	var names []string
	for i := range c.now.Tools {
		other := &c.now.Tools[i]
		old := c.old.tools[other.Name]
		if old == nil || !old.IsCommand() || !other.IsCommand() {
			continue
		}
		if itsAddress, _ := c.findSetting(other, attribute); itsAddress == at {
			names = append(names, other.Name)
		}
	}
	c.usersOf[at] = phrasef("%s, in sandbox %s,", nameTools(names), tool.Abilities().Exec.Sandbox.Name)
	return c.usersOf[at]
}

// notCovered returns the hosts that allow something which the list does not.
func notCovered(hosts, list []string) []string {
	return slices.DeleteFunc(without(hosts, list), func(host string) bool { return policy.HostsCover(list, host) })
}

// compareScratch compares the roots in which a command's changes are thrown away.
func (c *comparison) compareScratch(old, now *policy.Tool) {
	at, subject := c.findOwner(now)
	at += ".exec.scratch"
	before := c.renamed(old.Abilities().Exec.Scratch)
	after := now.Abilities().Exec.Scratch
	for _, root := range without(after, before) {
		if c.gainsByScratch(old, now, root) {
			c.wider(at, "%s can now write root %s as scratch, whose changes are thrown away", subject, root).withExample(hint{tool: now})
		} else {
			c.wording(at, "%s now has root %s as scratch, but in no mode in which it could not write it", subject, root)
		}
	}
	for _, root := range without(before, after) {
		c.narrower(at, "%s no longer has root %s as scratch", subject, root)
	}
}

// gainsByScratch reports whether the root is scratch in a mode in which the command could not change it.
func (c *comparison) gainsByScratch(old, now *policy.Tool, root string) bool {
	for i := range c.now.Modes {
		grant := policy.Grant{Mode: &c.now.Modes[i], AllowExec: true}
		if !isLive(now, grant) || !now.Discards(grant, root) {
			continue
		}
		oldGrant := policy.Grant{Mode: c.old.Mode(grant.Mode.Name), AllowExec: true}
		if oldGrant.Mode == nil || c.old.layout == nil {
			return true
		}
		reach := c.old.layout.Reach(old, oldGrant)
		if reach.Refused() != nil || !reach.Changes(c.oldName[root]) {
			return true
		}
	}
	return false
}

// stagedRuns says on which machines a command of a named sandbox runs.
type stagedRuns struct {
	withNamespaces    bool
	withoutNamespaces bool
}

// whereRuns says on which machines a staged command runs under the grant, as far as the fallback allows.
func (s side) whereRuns(tool *policy.Tool, grant policy.Grant, fallback policy.Fallback) stagedRuns {
	reach := s.layout.Reach(tool, grant)
	if reach.Refused() != nil {
		return stagedRuns{}
	}
	writes := slices.ContainsFunc(tool.Roots, reach.Changes)
	isStub := fallback == policy.FallbackRefuse || fallback == policy.FallbackReadOnly && writes
	return stagedRuns{withNamespaces: true, withoutNamespaces: !isStub}
}

// newlyRuns says on which machines a staged command is no longer a stub, although the modes allowed it before too.
// To write less can do that. A change of the fallback is reported on its own, so both sides are judged by the new one.
func (c *comparison) newlyRuns(old, now *policy.Tool, oldMode, newMode *policy.Mode) stagedRuns {
	oldGrant := policy.Grant{Mode: oldMode, AllowExec: true}
	can := now.Abilities()
	if !can.Staged || !old.Abilities().Staged || !isLive(old, oldGrant) || c.old.layout == nil || c.now.layout == nil {
		return stagedRuns{}
	}
	fallback := can.Exec.Sandbox.Fallback
	before := c.old.whereRuns(old, oldGrant, fallback)
	after := c.now.whereRuns(now, policy.Grant{Mode: newMode, AllowExec: true}, fallback)
	return stagedRuns{
		withNamespaces:    after.withNamespaces && !before.withNamespaces,
		withoutNamespaces: after.withoutNamespaces && !before.withoutNamespaces,
	}
}

// freedScratch returns the scratch roots that a command could only read, and can now write for the length of a call.
// That happens where an outer pattern protects such a root, and the mode or the command stops naming it for writing.
func (c *comparison) freedScratch(old, now *policy.Tool, oldMode, newMode *policy.Mode) []string {
	oldGrant := policy.Grant{Mode: oldMode, AllowExec: true}
	grant := policy.Grant{Mode: newMode, AllowExec: true}
	could := old.Abilities()
	if !could.Staged || !isLive(old, oldGrant) || !isLive(now, grant) {
		return nil
	}
	return slices.DeleteFunc(c.renamed(could.Exec.Scratch), func(root string) bool {
		by := c.old.restriction(c.oldName[root])
		wasOnlyRead := by != nil && !by.Denied && old.Writes(oldGrant, c.oldName[root])
		return !wasOnlyRead || !now.Discards(grant, root)
	})
}

// compareStagedModes reports each mode in which a staged command, or one whose program is in a root, can do more because it writes less.
func (c *comparison) compareStagedModes(old, now *policy.Tool) {
	at := "tool." + now.Name
	for i := range c.now.Modes {
		mode := &c.now.Modes[i]
		oldMode := c.old.Mode(mode.Name)
		if oldMode == nil {
			continue
		}
		for _, root := range c.freedScratch(old, now, oldMode, mode) {
			c.wider(at, "tool %s now has root %s as scratch in mode %s, where it could only read it", now.Name, root, mode.Name)
		}
		for _, root := range c.freedProgramRoots(old, now, oldMode, mode) {
			c.wider(at, "tool %s may now run outside a named sandbox in mode %s, where a tool could replace its program in root %s before",
				now.Name, mode.Name, root)
		}
		for _, root := range c.freedOutsideRoots(old, now, oldMode, mode) {
			c.wider(at, "tool %s may now run in mode %s, where it was a stub since a tool could replace its program in root %s", now.Name, mode.Name, root)
		}
		switch runs := c.newlyRuns(old, now, oldMode, mode); {
		case runs.withNamespaces:
			c.wider(at, "tool %s now has a root to start in, in mode %s", now.Name, mode.Name).withExample(hint{tool: now, mode: mode})
		case runs.withoutNamespaces:
			c.wider(at, "tool %s now writes no root in mode %s, so where namespaces cannot be had it runs in the basic sandbox, and is no longer a stub",
				now.Name, mode.Name)
		}
	}
}
