package diff

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var execWords = [...]string{
	policy.ExecOff:   "runs no commands",
	policy.ExecOptIn: "runs commands if " + policy.AllowExecEnv + "=1",
	policy.ExecOn:    "runs commands with no opt-in",
}

func (c *comparison) compareModes() {
	for i := range c.now.Modes {
		now := &c.now.Modes[i]
		if old := c.old.Mode(now.Name); old != nil {
			c.compareMode(old, now)
		} else {
			c.wider("mode."+now.Name, "mode %s is new: it %s", now.Name, c.now.describeMode(now)).show(lead{mode: now, writes: true}, lead{mode: now})
		}
	}
	for _, old := range c.old.Modes {
		if c.now.Mode(old.Name) == nil {
			c.narrower("server", "mode %s is removed", old.Name)
		}
	}
	if !strings.EqualFold(c.old.DefaultMode, c.now.DefaultMode) {
		c.compareDefaults(c.old.Mode(c.old.DefaultMode), c.now.Mode(c.now.DefaultMode))
	}
}

// describeMode leaves out a root that an outer pattern keeps every tool from writing.
func (s side) describeMode(m *policy.Mode) string {
	written := slices.DeleteFunc(slices.Clone(m.Write), func(root string) bool {
		return s.fixedRestriction(root) != nil && !s.anyChanges(m, root)
	})
	if len(written) == 0 {
		return "writes no root and " + execWords[m.Exec]
	}
	return "writes " + list(written) + " and " + execWords[m.Exec]
}

func (c *comparison) compareMode(old, now *policy.Mode) {
	at, kept := "mode."+now.Name, c.kept(old.Write)
	for _, root := range without(now.Write, kept) {
		if c.now.gainsNothing(now, root, kept) {
			c.add(Wording, at+".write", "mode %s now names root %s, but cannot write it, since %s", now.Name, root, c.now.restriction(root))
			continue
		}
		if by := c.now.fixedRestriction(root); by != nil {
			c.wider(at+".write", "mode %s now names root %s, and so lets a tool do more, although %s", now.Name, root, by).show(lead{mode: now})
			continue
		}
		c.wider(at+".write", "mode %s can now write root %s", now.Name, root).
			show(lead{mode: now, root: c.now.Root(root), writes: true}, lead{mode: now})
	}
	for _, root := range without(kept, now.Write) {
		c.narrower(at+".write", "mode %s can no longer write root %s", now.Name, root)
	}
	switch {
	case now.Exec > old.Exec:
		c.wider(at+".exec", "mode %s now %s", now.Name, execWords[now.Exec]).show(lead{mode: now, commands: true})
	case now.Exec < old.Exec:
		c.narrower(at+".exec", "mode %s now %s", now.Name, execWords[now.Exec])
	}
	c.text(at+".refusal", "the refusal of mode "+now.Name, old.Refusal, now.Refusal)
}

// compareDefaults compares what a server can do when it is started with no mode.
func (c *comparison) compareDefaults(old, now *policy.Mode) {
	kept := c.kept(old.Write)
	more := now.Exec > old.Exec || len(without(now.Write, kept)) > 0
	less := now.Exec < old.Exec || len(without(kept, now.Write)) > 0
	for i := range c.now.Tools {
		t := &c.now.Tools[i]
		if was := c.old.tools[t.Name]; was != nil {
			more, less = more || liveOnlyIn(t, now, was, old), less || liveOnlyIn(was, old, t, now)
		}
	}
	kind := Wording
	if more {
		kind = Wider
	} else if less {
		kind = Narrower
	}
	c.add(kind, "server.default_mode", "the default mode is now %s, not %s: it %s", now.Name, old.Name, c.now.describeMode(now)).
		show(lead{mode: now, byDefault: true, writes: true}, lead{mode: now, byDefault: true})
}

// liveOnlyIn reports whether some way of starting makes the tool live in its mode, and the other not in its own.
func liveOnlyIn(t *policy.Tool, mode *policy.Mode, other *policy.Tool, otherMode *policy.Mode) bool {
	return slices.ContainsFunc([]bool{false, true}, func(allowExec bool) bool {
		return t.Refused(policy.Grant{Mode: mode, AllowExec: allowExec}) == nil &&
			other.Refused(policy.Grant{Mode: otherMode, AllowExec: allowExec}) != nil
	})
}

// compareLiveness reports where a tool's own changes switch it on or off. That takes in
// more than its modes: a command that writes fewer roots is live in more of them.
func (c *comparison) compareLiveness(old, now *policy.Tool) {
	at := "tool." + now.Name
	for i := range c.now.Modes {
		mode := &c.now.Modes[i]
		was := c.old.Mode(mode.Name)
		if was == nil {
			continue
		}
		listed, wasListed := slices.Contains(now.Modes, mode.Name), slices.Contains(old.Modes, was.Name)
		switch {
		case listed && !wasListed:
			c.wider(at+".modes", "tool %s is now offered in mode %s", now.Name, mode.Name).show(lead{tool: now, mode: mode})
		case wasListed && !listed:
			c.narrower(at+".modes", "tool %s is no longer offered in mode %s", now.Name, mode.Name)
		case listed:
			// Judged under the old rights and opt-in, whose changes are reported on their own.
			steady := &policy.Mode{Name: mode.Name, Write: c.kept(was.Write), Exec: policy.ExecOn}
			if now.Refused(policy.Grant{Mode: mode, AllowExec: true}) == nil &&
				now.Refused(policy.Grant{Mode: steady, AllowExec: true}) == nil &&
				old.Refused(policy.Grant{Mode: &policy.Mode{Name: was.Name, Write: was.Write, Exec: policy.ExecOn}, AllowExec: true}) != nil {
				c.wider(at, "tool %s is now live in mode %s", now.Name, mode.Name).show(lead{tool: now, mode: mode})
			}
		}
	}
}
