package lint

import (
	"maps"
	"regexp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// use is a tool being live or, with a root, being able to change that root.
type use struct{ tool, root string }

type uses map[use]bool

// powers is what the tools can do under one grant.
type powers struct {
	all uses
	// changes leaves memory out: keeping notes is what a memory server is started for.
	changes  uses
	commands uses
}

func (b *build) powers(mode *policy.Mode, allowExec bool) powers {
	grant, p := policy.Grant{Mode: mode, AllowExec: allowExec}, powers{uses{}, uses{}, uses{}}
	for _, t := range b.tools {
		if t.Refused(grant) != nil {
			continue
		}
		own := []use{{tool: t.Name}}
		for _, root := range mode.Write {
			if t.ChangesRoots() && t.Writes(grant, root) {
				own = append(own, use{t.Name, root})
			}
		}
		changes := !t.isMemory() && !t.Annotations(grant).ReadOnly
		for _, u := range own {
			if p.all[u] = true; changes {
				p.changes[u] = true
			}
		}
		if t.IsCommand() {
			p.commands[own[0]] = true
		}
	}
	return p
}

func (u uses) fewerThan(other uses) bool {
	for key := range u {
		if !other[key] {
			return false
		}
	}
	return len(u) < len(other)
}

// checkDefaultMode compares modes as they start with nothing else set.
func checkDefaultMode(b *build) {
	p := b.Policy
	given := b.powers(p.Mode(p.DefaultMode), false)
	for i, mode := range p.Modes {
		switch other := b.powers(&p.Modes[i], false); {
		case other.changes.fewerThan(given.changes):
			b.report("server.default_mode", "The default mode %q lets tools change more than mode %q does.", p.DefaultMode, mode.Name)
			return
		case maps.Equal(other.changes, given.changes) && other.commands.fewerThan(given.commands):
			b.report("server.default_mode", "The default mode %q runs commands that mode %q does not.", p.DefaultMode, mode.Name)
			return
		}
	}
}

// matters reports whether starting the build in the mode does anything that the default does not.
func (b *build) matters(mode *policy.Mode) bool {
	standard := b.Policy.Mode(b.Policy.DefaultMode)
	differs := func(allowExec bool) bool {
		return !maps.Equal(b.powers(mode, allowExec).all, b.powers(standard, allowExec).all)
	}
	return mode == standard || differs(true) || differs(false)
}

// readOnlyName matches the names by which a mode promises to change nothing.
var readOnlyName = regexp.MustCompile(`(?i)^read[_-]?only$`)

func checkReadOnlyModes(b *build, t *liveTool) {
	for _, grant := range t.grants {
		if readOnlyName.MatchString(grant.Mode.Name) && !t.Effects(grant).ReadOnly {
			b.report("tool."+t.Name+".modes", "Tool %q is not read-only, and is live in mode %q.", t.Name, grant.Mode.Name)
		}
	}
}
