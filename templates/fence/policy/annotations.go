package policy

import "slices"

// Annotations are the four hints that MCP has about a tool's effects.
type Annotations struct {
	ReadOnly    bool
	Destructive bool
	Idempotent  bool
	OpenWorld   bool
}

// Claims are the annotations that a policy states.
type Claims struct {
	ReadOnly    Claim
	Destructive Claim
	Idempotent  Claim
	OpenWorld   Claim
}

// Claim is a yes or no that may be left unsaid.
type Claim uint8

// The values of a claim.
const (
	Unstated Claim = iota
	No
	Yes
)

func (c Claim) or(derived bool) bool { return c == Yes || c == Unstated && derived }

// Effects returns what the tool can do under the grant, whatever it claims.
func (t *Tool) Effects(g Grant) Annotations {
	if t.Refused(g) != nil || t.Builtin != "" && !slices.ContainsFunc(t.Roots, g.Writes) {
		return looks
	}
	return t.WidestEffects()
}

// WidestEffects returns what the tool can do in a mode that lets it write. Where
// the guard cannot see, it takes the policy's word on read_only, and else assumes the worst.
func (t *Tool) WidestEffects() Annotations {
	if t.Builtin != "" {
		return t.builtin().Effects
	}
	readOnly := !t.ChangesRoots() && (!t.Opaque() || t.Claims.ReadOnly == Yes)
	return Annotations{
		ReadOnly: readOnly, Destructive: !readOnly, Idempotent: readOnly,
		OpenWorld: t.Exec == nil || t.Exec.Network || t.Exec.Unsandboxed,
	}
}

// ChangesRoots reports whether the guard ever lets the tool change one of its roots.
func (t *Tool) ChangesRoots() bool {
	switch {
	case t.Builtin != "":
		return !t.builtin().Effects.ReadOnly
	case t.Exec != nil:
		return len(t.Exec.Writes) > 0
	}
	return slices.ContainsFunc(t.Params, Param.Writes)
}

// Annotations returns the hints to send under the grant. A stub does nothing,
// so it is read-only whatever the tool claims.
func (t *Tool) Annotations(g Grant) Annotations {
	effects := t.Effects(g)
	if t.Refused(g) != nil {
		return effects
	}
	return t.Claims.applyTo(effects)
}

// applyTo replaces each derived hint for which there is a claim.
func (c Claims) applyTo(effects Annotations) Annotations {
	readOnly := c.ReadOnly.or(effects.ReadOnly)
	return Annotations{
		ReadOnly:    readOnly,
		Destructive: !readOnly && c.Destructive.or(effects.Destructive),
		Idempotent:  c.Idempotent.or(effects.Idempotent),
		OpenWorld:   c.OpenWorld.or(effects.OpenWorld),
	}
}

// StubAnnotations returns the hints of a tool that only refuses.
func StubAnnotations() Annotations { return looks }
