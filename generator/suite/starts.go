package suite

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// starts says which tools are live in which modes. It restates the manual's rules, and
// does not call [policy.Tool.Refused], so that a mistake in either one fails a row.
func starts(p *policy.Policy) []cross.Start {
	world := cross.NewWorld(p)
	var modes []modeRules
	for _, mode := range p.Modes {
		modes = append(modes, newModeRules(world, mode))
	}
	var list []cross.Start
	for i := range p.Tools {
		tool := &p.Tools[i]
		for _, mode := range modes {
			start := cross.Start{Tool: tool.Name, Mode: mode.Name, Want: mode.state(tool, false)}
			if withExec := mode.state(tool, true); withExec != start.Want {
				start.WithExec = withExec
			}
			list = append(list, start)
		}
	}
	return list
}

// modeRules is a mode, with its roots indexed by name.
type modeRules struct {
	policy.Mode
	world *cross.World
	// written has the roots that the mode writes, and unrestricted those of them that no outer root denies or protects.
	written, unrestricted map[string]bool
}

func newModeRules(world *cross.World, mode policy.Mode) modeRules {
	rules := modeRules{Mode: mode, world: world, written: map[string]bool{}, unrestricted: map[string]bool{}}
	for _, root := range mode.Write {
		denied, protected := world.Restriction(root)
		rules.written[root] = true
		rules.unrestricted[root] = !denied && !protected
	}
	return rules
}

// state returns [cross.Live], or the reason that the tool's stub gives.
func (m modeRules) state(tool *policy.Tool, allowExec bool) string {
	can := tool.Abilities()
	if can.Kind == policy.KindUnknown || !slices.Contains(tool.Modes, m.Name) || !m.writesEnough(tool, can) {
		return string(policy.ReasonMode)
	}
	if can.Exec == nil {
		return cross.Live
	}
	needsFlag := m.Exec == policy.ExecOptIn || can.Exec.OptIn
	if m.Exec == policy.ExecOff || needsFlag && !allowExec || !m.hasStartFolder(tool, can) {
		return string(policy.ReasonExec)
	}
	return cross.Live
}

// writesEnough reports whether the mode writes what the tool needs in order to be of use.
func (m modeRules) writesEnough(tool *policy.Tool, can policy.Abilities) bool {
	mayWrite := func(root string) bool { return m.written[root] || hasScratch(can, root) }
	switch {
	case !can.ChangesRoots:
		return true
	case can.Kind == policy.KindMemory:
		// It can still view.
		return true
	case can.Exec != nil && !can.Exec.WritesGranted:
		return !slices.ContainsFunc(can.Exec.Writes, func(root string) bool { return !mayWrite(root) })
	}
	return slices.ContainsFunc(tool.Roots, mayWrite)
}

// hasScratch reports whether a command writes the root as scratch in the modes that do not grant it.
func hasScratch(can policy.Abilities, root string) bool {
	return can.Staged && slices.Contains(can.Exec.Scratch, root)
}

// hasStartFolder reports whether the patterns of outer roots leave a command a folder to start in.
func (m modeRules) hasStartFolder(tool *policy.Tool, can policy.Abilities) bool {
	exec := can.Exec
	if exec.WritesGranted {
		return slices.ContainsFunc(tool.Roots, func(root string) bool {
			if m.written[root] {
				return m.unrestricted[root]
			}
			denied, _ := m.world.Restriction(root)
			return hasScratch(can, root) && !denied
		})
	}
	if exec.Dir == "" {
		return true
	}
	denied, _ := m.world.Restriction(exec.Dir)
	return !denied
}
