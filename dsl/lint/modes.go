package lint

import (
	"maps"
	"regexp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// right is one thing that a grant allows: to call a tool or, if root is set, to change that root with it.
type right struct{ tool, root string }

type rightSet map[right]bool

func (s rightSet) isProperSubsetOf(other rightSet) bool {
	for r := range s {
		if !other[r] {
			return false
		}
	}
	return len(s) < len(other)
}

// grantRights is what the tools can do under one grant.
type grantRights struct {
	all rightSet
	// changing has the rights of the tools that are not read-only. It leaves out
	// the memory tool, since keeping notes is what a memory server is started for.
	changing rightSet
	// commands has the right to call each live command.
	commands rightSet
}

func (b *build) rightsUnder(grant policy.Grant) grantRights {
	rights := grantRights{all: rightSet{}, changing: rightSet{}, commands: rightSet{}}
	for _, t := range b.tools {
		if !t.isLive(grant) {
			continue
		}
		call := right{tool: t.Name}
		own := rightSet{call: true}
		for _, root := range grant.Mode.Write {
			if t.writesUnder(grant, root) {
				own[right{tool: t.Name, root: root}] = true
			}
		}
		maps.Copy(rights.all, own)
		if !t.isMemory() && !t.claimedEffects(grant).ReadOnly {
			maps.Copy(rights.changing, own)
		}
		if t.isCommand() {
			rights.commands[call] = true
		}
	}
	return rights
}

// checkDefaultMode compares the modes as they are without the exec flag.
func checkDefaultMode(b *build) {
	p := b.Policy
	byDefault := b.rightsUnder(policy.Grant{Mode: p.Mode(p.DefaultMode)})
	for i, mode := range p.Modes {
		other := b.rightsUnder(policy.Grant{Mode: &p.Modes[i]})
		switch {
		case other.changing.isProperSubsetOf(byDefault.changing):
			b.report("server.default_mode", "The default mode %q lets tools change more than mode %q does.", p.DefaultMode, mode.Name)
			return
		case maps.Equal(other.changing, byDefault.changing) && other.commands.isProperSubsetOf(byDefault.commands):
			b.report("server.default_mode", "The default mode %q runs commands that mode %q does not.", p.DefaultMode, mode.Name)
			return
		}
	}
}

// needsMode reports whether the mode is the default, or gives the tools other rights than the default does.
func (b *build) needsMode(mode *policy.Mode) bool {
	defaultMode := b.Policy.Mode(b.Policy.DefaultMode)
	if mode == defaultMode {
		return true
	}
	for _, allowExec := range []bool{true, false} {
		own := b.rightsUnder(policy.Grant{Mode: mode, AllowExec: allowExec})
		byDefault := b.rightsUnder(policy.Grant{Mode: defaultMode, AllowExec: allowExec})
		if !maps.Equal(own.all, byDefault.all) {
			return true
		}
	}
	return false
}

// readOnlyName matches the names by which a mode promises to change nothing.
var readOnlyName = regexp.MustCompile(`(?i)^read[_-]?only$`)

func checkReadOnlyModes(b *build, t *liveTool) {
	for _, grant := range t.grants {
		if readOnlyName.MatchString(grant.Mode.Name) && !t.effects(grant).ReadOnly {
			b.report("tool."+t.Name+".modes", "Tool %q is not read-only, and is live in mode %q.", t.Name, grant.Mode.Name)
		}
	}
}
