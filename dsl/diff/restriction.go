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
	by := s.restriction(root)
	if by == nil || s.Root(root).Env != "" || s.Root(by.Outer).Env != "" {
		return nil
	}
	return by
}

// anyChanges reports whether a tool that is live in the mode can change the root.
func (s side) anyChanges(mode *policy.Mode, root string) bool {
	grant := policy.Grant{Mode: mode, AllowExec: true}
	return slices.ContainsFunc(s.Tools, func(t policy.Tool) bool {
		return t.Refused(grant) == nil && s.layout.Reach(&t, grant).Changes(root)
	})
}

// gainsNothing reports whether a mode that named only the earlier roots lets tools do no more by naming this one.
// A command or a handler that becomes live is a gain. A file tool that does is not, since it refuses every path there.
func (s side) gainsNothing(mode *policy.Mode, root string, earlier []string) bool {
	if s.fixedRestriction(root) == nil || s.anyChanges(mode, root) {
		return false
	}
	now := policy.Grant{Mode: mode, AllowExec: true}
	before := policy.Grant{Mode: &policy.Mode{Name: mode.Name, Write: earlier, Exec: mode.Exec}, AllowExec: true}
	return !slices.ContainsFunc(s.Tools, func(t policy.Tool) bool {
		runsCode := t.Handler != nil || t.IsCommand()
		return runsCode && t.Refused(now) == nil && t.Refused(before) != nil
	})
}

// mayChange reports whether the tool could change the root in a mode that writes every root.
func (s side) mayChange(t *policy.Tool, root string) bool {
	everything := policy.Grant{Mode: &policy.Mode{Write: t.Roots}}
	return t.Writes(everything, root) && (s.fixedRestriction(root) == nil || s.layout.Reach(t, everything).Changes(root))
}
