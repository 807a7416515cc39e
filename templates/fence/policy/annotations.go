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

// orDerived returns the claim, or the derived value if the policy states none.
func (c Claim) orDerived(derived bool) bool {
	if c == Unstated {
		return derived
	}
	return c == Yes
}

// Effects returns what the tool can do under the grant, whatever it claims.
func (t *Tool) Effects(g Grant) Annotations {
	if t.Refused(g) != nil {
		return noEffects
	}
	can := t.Abilities()
	// The memory tool, and a command with scratch, stay live in a mode in which they write none of their roots.
	writes := func(root string) bool { return t.Writes(g, root) }
	if !can.Opaque && !slices.ContainsFunc(t.Roots, writes) {
		return noEffects
	}
	return can.Effects
}

// Annotations returns the hints to send under the grant. The tool's claims count only where it is live.
func (t *Tool) Annotations(g Grant) Annotations {
	if t.Refused(g) != nil {
		return t.StubAnnotations()
	}
	return t.Claims.applyTo(t.Effects(g))
}

// StubAnnotations returns the hints to send where the tool is a stub. A stub does nothing, so it is
// read-only. A tool of an unknown kind is the exception, since a client may remember the hint and stop asking its user.
func (t *Tool) StubAnnotations() Annotations {
	if can := t.Abilities(); can.Kind == KindUnknown {
		return can.Effects
	}
	return StubAnnotations()
}

// applyTo replaces each derived hint for which there is a claim.
func (c Claims) applyTo(effects Annotations) Annotations {
	readOnly := c.ReadOnly.orDerived(effects.ReadOnly)
	return Annotations{
		ReadOnly:    readOnly,
		Destructive: !readOnly && c.Destructive.orDerived(effects.Destructive),
		Idempotent:  c.Idempotent.orDerived(effects.Idempotent),
		OpenWorld:   c.OpenWorld.orDerived(effects.OpenWorld),
	}
}

// StubAnnotations returns the hints of a stub of any known kind.
func StubAnnotations() Annotations { return noEffects }
