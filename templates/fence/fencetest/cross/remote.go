package cross

// This file restates the manual's rules for a remote caller. It calls none of the guard's, so that a mistake in either fails a row.

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const outOfScope = string(policy.ReasonScope)

// remoteSubject returns the tool as a remote caller has it. Where it is live, it lacks the roots that are hidden from the caller.
func (p *Plan) remoteSubject(tool *policy.Tool, caller Caller, allowExec bool) *subject {
	var hidden []*Place
	narrowed := *tool
	narrowed.Roots = slices.Clone(tool.Roots)
	for _, root := range p.policy.Roots {
		if !caller.isAmong(root.Roles) {
			hidden = append(hidden, p.Places[root.Name][0])
			narrowed.Roots = slices.DeleteFunc(narrowed.Roots, func(name string) bool { return name == root.Name })
		}
	}

	s := p.subject(&narrowed, p.mode(caller.Mode), allowExec)
	s.hidden = hidden
	byRoles := outOfScope
	if caller.Mode != "" && caller.isAmong(tool.Roles) {
		byRoles = s.stateWithoutHidden(len(narrowed.Roots) < len(tool.Roots))
	}
	if byRoles == Live && s.modeState() == string(policy.ReasonExec) && s.hasRootInHidden() {
		// A hidden root's pattern may be why the command cannot start, and the refusal then has another reason.
		byRoles = Refused
	}
	if byRoles != Live || s.modeState() != Live {
		// A stub is sent the call that another caller could make, so that nothing else refuses it.
		s = p.subject(tool, s.mode, allowExec)
	}
	s.byRoles = byRoles
	s.remote = &Remote{Name: caller.Name, Claims: caller.Claims, IsTurnedAway: caller.Mode == ""}
	return s
}

// stateWithoutHidden returns Live, or the reason for which the hidden roots make the tool a stub.
func (s *subject) stateWithoutHidden(hasLostRoots bool) string {
	exec := s.can.Exec
	isInOwnRoot := func(place *Place) bool { return s.plan.liesIn(place, s.tool.Roots) }
	isLost := func(root string) bool { return root != "" && !slices.Contains(s.tool.Roots, root) }
	switch {
	case exec != nil && !s.can.Staged && slices.ContainsFunc(s.hidden, isInOwnRoot):
		// The basic sandbox cannot hide a folder.
		return outOfScope
	case !hasLostRoots:
		return Live
	case exec != nil && (isLost(exec.Dir) || slices.ContainsFunc(exec.Writes, isLost)):
		return outOfScope
	case len(s.tool.Roots) == 0 && (s.can.BuiltIn || slices.ContainsFunc(s.tool.Params, policy.Param.HoldsPath)):
		return outOfScope
	case !s.can.ChangesRoots || s.can.Kind == policy.KindMemory || exec != nil && !exec.WritesGranted:
		return Live
	case !slices.ContainsFunc(s.tool.Roots, s.mayWrite):
		return outOfScope
	case exec != nil && !slices.ContainsFunc(s.tool.Roots, s.canStartIn):
		// The reason depends on whether the outer root, whose pattern is in the way, may be named.
		return Refused
	}
	return Live
}

// hasRootInHidden reports whether one of the tool's roots lies inside a hidden one.
func (s *subject) hasRootInHidden() bool {
	var hidden []string
	for _, place := range s.hidden {
		hidden = append(hidden, place.Root.Name)
	}
	return slices.ContainsFunc(s.tool.Roots, func(root string) bool { return s.plan.liesIn(s.plan.Places[root][0], hidden) })
}

// mayWrite reports whether the mode writes the root, or the tool has it as scratch.
func (s *subject) mayWrite(root string) bool {
	return slices.Contains(s.mode.Writes, root) || s.can.Staged && slices.Contains(s.can.Exec.Scratch, root)
}

// canStartIn reports whether a command that starts in a root that it writes can do so in this one.
func (s *subject) canStartIn(root string) bool {
	denied, _ := s.plan.Restriction(root)
	return s.changesRoot(root) || s.can.Staged && s.discardsRoot(root) && !denied
}

// state returns Live, or the reason that the stub gives. It is Refused where the manual does not say which of two that is.
func (s *subject) state() string {
	byMode := s.modeState()
	switch {
	case s.remote == nil || s.byRoles == Live:
		return byMode
	case s.remote.IsTurnedAway || byMode == Live:
		return s.byRoles
	case byMode == string(policy.ReasonMode):
		return byMode
	}
	return Refused
}

// isUnlistedAsStub reports whether the caller is told that there is no such tool, where it is not live.
func (s *subject) isUnlistedAsStub() bool {
	return s.tool.Unlisted && (s.remote == nil || !s.remote.IsTurnedAway)
}

// liesIn reports whether the place is inside one of the named roots, at any depth.
func (w *World) liesIn(place *Place, roots []string) bool {
	for outer := w.owner(parent(place.Dir)); outer != nil; outer = w.owner(parent(outer.Dir)) {
		if slices.Contains(roots, outer.Root.Name) {
			return true
		}
	}
	return false
}

// nameInRow returns the place as a client names it.
func (p *Place) nameInRow() string {
	if p.Root.Mount != "" {
		return p.Root.Mount
	}
	return p.Placeholder
}
