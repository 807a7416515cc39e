package diff

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// restriction returns the outer pattern that restricts a nested root at its own path, or nil.
func (s side) restriction(root string) *policy.Restriction {
	if s.layout == nil {
		return nil
	}
	return s.layout.Restriction(root, "")
}

// fixedRestriction is restriction, but nil where a variable can move one of the two roots, and so lift it.
func (s side) fixedRestriction(root string) *policy.Restriction {
	restriction := s.restriction(root)
	if restriction == nil || s.Root(root).Env != "" || s.Root(restriction.Outer).Env != "" {
		return nil
	}
	return restriction
}

// toolsChanging returns the tools that may be live in the mode, and can change the root there.
func (s side) toolsChanging(mode *policy.Mode, root string) []string {
	grant := policy.Grant{Mode: mode, AllowExec: true}
	var names []string
	for i := range s.Tools {
		tool := &s.Tools[i]
		// Nothing shows that patterns bind a tool of an unknown kind.
		if mayBeLive(tool, grant) && (isUnknown(tool) || s.changesUnder(tool, grant)(root)) {
			names = append(names, tool.Name)
		}
	}
	return names
}

// changesUnder returns a function that reports whether the tool can change a root under the grant.
func (s side) changesUnder(tool *policy.Tool, grant policy.Grant) func(root string) bool {
	if s.layout == nil {
		return func(root string) bool { return tool.ChangesRoots() && tool.Writes(grant, root) }
	}
	return s.layout.Reach(tool, grant).Changes
}

// enablesTool reports whether a command, a handler or a history tool is live in the mode, and would not be if the
// mode wrote only the earlier roots. A file tool does not count, since it refuses every path in a restricted root.
func (s side) enablesTool(mode *policy.Mode, earlier []string) bool {
	now := policy.Grant{Mode: mode, AllowExec: true}
	before := policy.Grant{Mode: &policy.Mode{Name: mode.Name, Write: earlier, Exec: mode.Exec}, AllowExec: true}
	return slices.ContainsFunc(s.Tools, func(tool policy.Tool) bool {
		can := tool.Abilities()
		counts := can.RunsCode || can.Kind == policy.KindHistory
		return counts && isLive(&tool, now) && !isLive(&tool, before)
	})
}

// mayChange reports whether the tool could change the root in a mode that writes every root.
func (s side) mayChange(tool *policy.Tool, root string) bool {
	everything := policy.Grant{Mode: &policy.Mode{Write: tool.Roots}}
	if !tool.Writes(everything, root) {
		return false
	}
	return s.fixedRestriction(root) == nil || s.layout.Reach(tool, everything).Changes(root)
}
