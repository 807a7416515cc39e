package dsl

import "github.com/fencegen/fencegen/templates/fence/policy"

var annotationsBlock = &blockType{
	name: "annotations",
	help: "What the policy [claims](language.md#annotations) about the tool's effects.",
}

var (
	annotationReadOnly    = annotationsBlock.claim("read_only", "Whether the tool changes nothing.")
	annotationDestructive = annotationsBlock.claim("destructive", "Whether it can overwrite or delete.")
	annotationIdempotent  = annotationsBlock.claim("idempotent", "Whether a repeated call has no further effect.")
	annotationOpenWorld   = annotationsBlock.claim("open_world", "Whether it can reach other machines.")
)

// claimAttribute holds a bool that has no default: to leave it out differs from both true and false.
type claimAttribute struct{ *attribute }

func (t *blockType) claim(name, help string) claimAttribute {
	return claimAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueBool})}
}

// read takes a wrong value for No.
func (a claimAttribute) read(b *body) policy.Claim {
	if !b.has(a) {
		return policy.Unstated
	}
	if value, _ := b.boolValue(a); value {
		return policy.Yes
	}
	return policy.No
}

func decodeClaims(tool *body) policy.Claims {
	b := tool.openChild(annotationsBlock)
	if b == nil {
		return policy.Claims{}
	}
	claims := policy.Claims{
		ReadOnly:    annotationReadOnly.read(b),
		Destructive: annotationDestructive.read(b),
		Idempotent:  annotationIdempotent.read(b),
		OpenWorld:   annotationOpenWorld.read(b),
	}
	tool.dependOn(b)
	return claims
}

// checkClaims reports an annotation that the guard knows to be false. A policy may claim less safety than a tool has.
// Only a built-in is known to be destructive or not idempotent; for any other tool that is just assumed.
func (d *decoder) checkClaims(t *declaredTool) {
	reportFalse := func(claim claimAttribute, truth string) {
		at := d.build.Range(t.body.address + ".annotations." + claim.Name)
		advice := "Correct or remove the annotation."
		if claim == annotationReadOnly && t.Abilities().Opaque {
			// Such a tool must state it, so to remove it would be another error.
			advice = "Set it to false."
		}
		d.problems.add(at, "The annotation "+claim.Name+" is not true", "%s %s. %s", t.Name, truth, advice)
	}
	claims := t.Claims
	can := t.Abilities()
	switch {
	case claims.ReadOnly == policy.Yes && can.ChangesRoots:
		reportFalse(annotationReadOnly, "can change files")
	case claims.Destructive == policy.Yes && can.Effects.ReadOnly && claims.ReadOnly != policy.No:
		reportFalse(annotationDestructive, "is read-only")
	case claims.Destructive == policy.No && can.BuiltIn && can.Effects.Destructive:
		reportFalse(annotationDestructive, "can overwrite or delete")
	}
	if claims.Idempotent == policy.Yes && can.BuiltIn && !can.Effects.Idempotent {
		reportFalse(annotationIdempotent, "can have a further effect when it is repeated")
	}
	if claims.OpenWorld == policy.No && can.Exec != nil && (can.Exec.Network || len(can.Exec.Hosts) > 0) {
		reportFalse(annotationOpenWorld, "has the network")
	}
	if claims.OpenWorld == policy.No && can.Upstream != nil && isRemote(can.Upstream.URL) {
		reportFalse(annotationOpenWorld, "is served by another machine")
	}
}
