package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The variables with which a server is started.
const (
	ModeEnv      = "MCP_MODE"
	AllowExecEnv = "MCP_ALLOW_EXEC"
	RootsEnv     = "MCP_ROOTS"
)

// Grant is what a server was started with, or what the roles of a remote caller give it.
type Grant struct {
	Mode      *Mode
	AllowExec bool
	// Caller is nil where roles bind nothing, as on stdio. [Policy.GrantFor] sets it.
	Caller *Membership
}

// Grant picks the named mode, or the default one if the name is empty.
func (p *Policy) Grant(mode string, allowExec bool) (Grant, error) {
	if m := p.Mode(cmp.Or(mode, p.DefaultMode)); m != nil {
		return Grant{Mode: m, AllowExec: allowExec}, nil
	}
	return Grant{}, fmt.Errorf("%s has no mode %s; its modes are %s", p.Build, quote(mode), strings.Join(p.modeNames(), ", "))
}

// Writes reports whether the grant lets tools change the named root.
func (g Grant) Writes(root string) bool { return slices.Contains(g.Mode.Write, root) && !g.Hides(root) }

// Refused returns nil if the tool is live under the grant, and otherwise the
// refusal that its stub gives.
func (t *Tool) Refused(g Grant) *Refusal {
	can := t.Abilities()
	// The mode is judged alone, so that its refusal is the same for all its callers.
	if refusal := t.refusedByMode(can, Grant{Mode: g.Mode, AllowExec: g.AllowExec}); refusal != nil {
		return refusal
	}
	return t.refusedByRoles(can, g)
}

func (t *Tool) refusedByMode(can Abilities, g Grant) *Refusal {
	mode := "mode." + g.Mode.Name
	switch {
	case can.Kind == KindUnknown:
		return t.refuseCall(g, ReasonMode, t.Address(), "%s is of a kind that this server does not know, so %s mode does not allow it")
	case !slices.Contains(t.Modes, g.Mode.Name):
		return t.refuseCall(g, ReasonMode, t.Address()+".modes", "%s is not available in %s mode")
	case !t.hasNeededWrites(can, g):
		return t.refuseCall(g, ReasonMode, mode+".write", "%s can change files, which %s mode does not allow")
	case can.Exec == nil:
		return nil
	case g.Mode.Exec == ExecOff:
		return t.refuseCall(g, ReasonExec, mode+".exec", "%s runs a program, which %s mode does not allow")
	case !g.AllowExec && (g.Mode.Exec == ExecOptIn || can.Exec.OptIn):
		return t.refuseCall(g, ReasonExec, mode+".exec",
			"%s runs a program, which %s mode allows only if the server is started with "+AllowExecEnv+"=1")
	}
	return nil
}

// hasNeededWrites reports whether the grant lets the tool write the roots that it cannot work without.
func (t *Tool) hasNeededWrites(can Abilities, g Grant) bool {
	if !can.ChangesRoots {
		return true
	}
	mayWrite := func(root string) bool { return g.Writes(root) || t.Discards(g, root) }
	if can.Exec != nil && !can.Exec.WritesGranted {
		isReadOnly := func(root string) bool { return !mayWrite(root) }
		return !slices.ContainsFunc(can.Exec.Writes, isReadOnly)
	}
	canAlsoRead := slices.ContainsFunc(t.Actions(), func(a Action) bool { return a.Access == Read })
	return canAlsoRead || slices.ContainsFunc(t.Roots, mayWrite)
}

// Writes reports whether the tool may change the named root under the grant.
func (t *Tool) Writes(g Grant, root string) bool {
	if !g.Writes(root) || !slices.Contains(t.Roots, root) {
		return false
	}
	exec := t.Abilities().Exec
	return exec == nil || exec.WritesGranted || slices.Contains(exec.Writes, root)
}

// EverLive reports whether any way of starting the server makes the tool live.
func (p *Policy) EverLive(t *Tool) bool {
	return slices.ContainsFunc(p.Modes, func(m Mode) bool { return t.Refused(Grant{Mode: &m, AllowExec: true}) == nil })
}

// EverWrites reports whether any mode lets tools change the named root.
func (p *Policy) EverWrites(root string) bool {
	return slices.ContainsFunc(p.Modes, func(m Mode) bool { return slices.Contains(m.Write, root) })
}

// refuseCall makes the refusal of a stub. cause is a format that takes the names of the tool and the mode.
func (t *Tool) refuseCall(g Grant, reason Reason, rule, cause string) *Refusal {
	return &Refusal{Reason: reason, Cause: fmt.Sprintf(cause, t.Name, g.Mode.Name), Next: t.Instead(g), Rule: rule}
}

// Instead returns what the model should do when the grant forbids its call.
func (t *Tool) Instead(g Grant) string {
	return cmp.Or(t.Refusal, g.Mode.Refusal,
		"Do not retry or look for another way: tell the user what you wanted to do, and show any change as text.")
}

// StubDescription returns the description of a tool that only gives the refusal.
func StubDescription(r *Refusal) string {
	return fmt.Sprintf("(Disabled) %s. %s", r.Cause, r.Next)
}
