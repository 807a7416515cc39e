package dsl

import "github.com/fencegen/fencegen/templates/fence/policy"

var annotationsSchema = schema("read_only destructive idempotent open_world", "")

func (b *body) claims() policy.Claims {
	stated := b.child("annotations", annotationsSchema)
	if stated == nil {
		return policy.Claims{}
	}
	claim := func(name string) policy.Claim {
		switch {
		case !stated.has(name):
			return policy.Unstated
		case stated.flag(name, false):
			return policy.Yes
		}
		return policy.No
	}
	claims := policy.Claims{ReadOnly: claim("read_only"), Destructive: claim("destructive"), Idempotent: claim("idempotent"), OpenWorld: claim("open_world")}
	b.values["annotations"] = stated.outcome()
	return claims
}

// checkClaims lets a policy claim less safety than a tool has, but never more than the guard knows it to lack.
func (t *declaredTool) checkClaims() {
	claims, effects, builtin := t.Claims, t.WidestEffects(), t.Builtin != ""
	lie := func(name, truth string) {
		t.problems.add(t.build.Range(t.address+".annotations."+name), "The annotation "+name+" is not true", "%s %s. Correct or remove the annotation.", t.Name, truth)
	}
	switch {
	case claims.ReadOnly == policy.Yes && t.ChangesRoots():
		lie("read_only", "can change files")
	case claims.Destructive == policy.Yes && effects.ReadOnly && claims.ReadOnly != policy.No:
		lie("destructive", "is read-only")
	case claims.Destructive == policy.No && builtin && effects.Destructive:
		lie("destructive", "can overwrite or delete")
	}
	if claims.Idempotent == policy.Yes && builtin && !effects.Idempotent {
		lie("idempotent", "can have a further effect when it is repeated")
	}
	if claims.OpenWorld == policy.No && t.Exec != nil && t.Exec.Network {
		lie("open_world", "has the network")
	}
	const unseen = "The guard cannot see the effects of a handler, or of a command with network, write_paths or no sandbox."
	switch {
	case !t.Opaque():
	case claims.ReadOnly == policy.Unstated:
		t.problems.add(t.block.DefRange, "Tool "+quoted(t.Name)+" must state read_only", unseen+" Add: annotations { read_only = true }, or false.")
	case claims.ReadOnly == policy.No && !t.has("modes"):
		t.problems.add(t.block.DefRange, "Tool "+quoted(t.Name)+" must state modes", unseen+" Say where it may change things: modes = [mode.…].")
	}
}
