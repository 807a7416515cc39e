package lint

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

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
		own := []right{call}
		for _, root := range grant.Mode.Write {
			if t.writesUnder(grant, root) {
				own = append(own, right{tool: t.Name, root: root})
			}
		}
		isChanging := !t.isMemory() && !t.claimedEffects(grant).ReadOnly
		for _, r := range own {
			rights.all[r] = true
			if isChanging {
				rights.changing[r] = true
			}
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
		if mode.Name == p.DefaultMode {
			continue
		}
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

// needsMode reports whether the mode is the default or a role's, or gives the tools other rights than the default does.
func (b *build) needsMode(mode *policy.Mode) bool {
	defaultMode := b.Policy.Mode(b.Policy.DefaultMode)
	if mode == defaultMode || slices.Contains(b.Policy.RoleModes(), mode) {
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

// checkReadOnlyModes takes the mode for the cause where that writes a root, and otherwise the tool's own list of modes.
func checkReadOnlyModes(b *build, t *liveTool) {
	for _, grant := range t.grants {
		mode := grant.Mode.Name
		if !readOnlyName.MatchString(mode) || t.effects(grant).ReadOnly {
			continue
		}
		own := "tool." + t.Name + ".modes"
		cause := own
		fix := ""
		switch {
		case !t.can.Opaque:
			cause = "mode." + mode + ".write"
			fix = "Rename the mode, or move its write to another mode."
		case len(t.grants) == 1:
			// To take the mode out would leave the tool live in none, which is an error.
			fix = b.adviseOwnMode(t)
		}
		describe := func(g group) wording {
			verb := g.agree("is", "are")
			return wording{message: fmt.Sprintf("%s %s not read-only, and %s live in mode %q.", g.subject(), verb, verb, mode), fix: fix}
		}
		b.reportShare(share{tool: t, cause: cause, own: own, isPerTool: true, variant: mode, describe: describe})
	}
}

// adviseOwnMode returns the fix for a tool whose only mode promises to change nothing.
func (b *build) adviseOwnMode(t *liveTool) string {
	unrestricted := *t.Tool
	for i := range b.Policy.Modes {
		mode := &b.Policy.Modes[i]
		unrestricted.Modes = []string{mode.Name}
		if !readOnlyName.MatchString(mode.Name) && unrestricted.Refused(policy.Grant{Mode: mode, AllowExec: true}) == nil {
			return fmt.Sprintf("Set modes = [mode.%s] on the tool.", mode.Name)
		}
	}
	name := b.review.freeLabel("mode", "write")
	declared := fmt.Sprintf("mode %q {}", name)
	if t.isCommand() {
		declared = fmt.Sprintf(`mode %q { exec = "on" }`, name)
	}
	if len(b.review.blocksOfType("mode")) == 0 {
		declared = `mode "readonly" {} and ` + declared
	}
	return fmt.Sprintf("Declare %s, and set modes = [mode.%s] on the tool.", declared, name)
}
