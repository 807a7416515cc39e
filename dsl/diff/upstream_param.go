package diff

// This file compares what a call to an upstream's tool may give, and what is then sent.
// Each locked parameter is open to the caller, fixed or omitted.

import (
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareUpstreamParams(oldTool, newTool *policy.Tool) {
	old := newLockedTool(oldTool)
	now := newLockedTool(newTool)
	c.compareNarrowedTypes(old, now)
	names := slices.Concat(namesOf(now.Params), namesOf(old.Params), keysOf(old.fixed, now.fixed))
	for _, name := range unique(names) {
		ref := c.upstreamParamRef(newTool, name)
		switch {
		case old.params[name] != nil && now.params[name] != nil:
			c.compareOpenParam(ref, old, old.params[name], now.params[name])
		case now.params[name] != nil:
			c.openParam(ref, old, now.params[name])
		case old.params[name] != nil:
			c.closeParam(ref, old, now)
		default:
			c.compareFixedParam(ref, old, now)
		}
	}
	c.compareLockedSchemas(old, now)
}

// compareNarrowedTypes records each parameter whose type loses only null, or fractions.
// It gives the old one the new type, so that the rest of it is compared as usual.
func (c *comparison) compareNarrowedTypes(old, now lockedTool) {
	for _, after := range now.Params {
		before := old.params[after.Name]
		if before == nil {
			continue
		}
		ref := c.upstreamParamRef(now.Tool, after.Name)
		// A null is now dropped, and a parameter that is absent may ask less of the others.
		if before.Type == policy.TypeJSON && after.Type != policy.TypeJSON && old.accepts(after.Name, "null") && old.hasIndependentParams() {
			// An object is left out, since a call may give null for its optional fields only when it is typed.
			if plain := old.lockedParam(after.Name).Plain; plain.Type != policy.TypeJSON && plain.Type != policy.TypeObject {
				before.Type = plain.Type
				before.List = plain.List
				c.addTypeChange(Narrower, ref, old, "is no longer sent as null")
			}
		}
		if before.Type == policy.TypeNumber && after.Type == policy.TypeInteger && before.List == after.List {
			before.Type = policy.TypeInteger
			c.addTypeChange(Narrower, ref, old, "now takes only whole numbers")
		}
	}
}

// addTypeChange records a change of type at the lock, unless the locked schema is the same.
func (c *comparison) addTypeChange(kind Kind, ref paramRef, old lockedTool, effect string) recordedChange {
	if old.Upstream.Tool.InputSchema == ref.tool.Upstream.Tool.InputSchema {
		return c.add(kind, ref.address()+".type", "%s %s", ref, effect)
	}
	return c.inLock(kind, ref, "%s", effect)
}

// upstreamParamRef names the upstream's param block, if one binds the parameter and the tool has none.
func (c *comparison) upstreamParamRef(tool *policy.Tool, name string) paramRef {
	ref := paramRef{tool: tool, path: []string{name}}
	if !c.keepsUpstream(tool) {
		return ref
	}
	for _, s := range []side{c.old, c.now} {
		switch {
		case s.hasAttribute("upstream."+s.tools[tool.Name].Upstream.Name, "param."+name):
			ref.upstream = tool.Upstream.Name
		case s.hasAttribute("tool."+tool.Name, "param."+name):
			return ref.ofTool()
		}
	}
	return ref
}

// inLock records a change that the lock makes to a parameter.
func (c *comparison) inLock(kind Kind, ref paramRef, format string, args ...any) recordedChange {
	return c.addAt(kind, c.now.paramPosition(ref), Text{}, "%s "+format, slices.Concat([]any{ref.ofTool()}, args)...)
}

// openParam records a parameter that a call could not give before.
func (c *comparison) openParam(ref paramRef, old lockedTool, now *policy.Param) {
	switch {
	case old.fixed[now.Name] != "":
		c.wider(ref.address(), "%s is no longer fixed to %s, so a call chooses it", ref, old.fixed[now.Name]).withExample(ref.given())
	case old.omits(now.Name):
		c.wider(ref.address(), "%s is no longer omitted, so a call can give it", ref).withExample(ref.given())
	default:
		c.inLock(Wider, ref, "is new, of type %s", typeOf(now)).withExample(ref.given())
	}
}

// closeParam records a parameter that a call can no longer give.
func (c *comparison) closeParam(ref paramRef, old, now lockedTool) {
	param := old.params[ref.path[0]]
	value := now.fixed[param.Name]
	switch {
	case slices.Contains(now.IgnoreArguments, param.Name):
		c.wider(ref.address(), "%s is now accepted with any value, and dropped", ref)
	case value != "":
		c.fixParam(ref, old, value)
	case now.omits(param.Name) && dsl.MayBeAbsent(*param):
		c.narrower(ref.address()+".omit", "%s is now omitted", ref)
	case now.omits(param.Name):
		c.wider(ref.address()+".omit", "%s is now omitted, so the upstream uses its own default", ref).withExample(ref.omitted())
	default:
		c.removeLockedParam(ref, param)
	}
}

func (c *comparison) removeLockedParam(ref paramRef, old *policy.Param) {
	if dsl.MayBeAbsent(*old) {
		c.inLock(Narrower, ref, "is removed")
	} else {
		c.inLock(Wider, ref, "is removed, so calls now run with no value for it").withExample(ref.omitted())
	}
}

// fixParam records that a parameter which was open is now sent as a constant.
func (c *comparison) fixParam(ref paramRef, old lockedTool, value policy.JSON) {
	at := ref.address() + ".value"
	param := old.params[ref.path[0]]
	switch {
	case param.HoldsPath():
		c.wider(at, "%s is now fixed to %s, which is not guarded as a path", ref, value).withExample(ref.omitted())
	case !old.accepts(param.Name, value):
		c.wider(at, "%s is now fixed to %s, which it did not take before", ref, value).withExample(ref.omitted())
	case param.Type == policy.TypeObject:
		c.wider(at, "%s is now fixed to %s, whose fields are sent just as they are written", ref, value).withExample(ref.omitted())
	case param.Required() || !old.hasIndependentParams():
		c.wider(at, "%s is now fixed to %s, so calls that leave it out are no longer refused for that", ref, value).withExample(ref.omitted())
	default:
		c.narrower(at, "%s is now fixed to %s", ref, value)
	}
}

// compareFixedParam takes a parameter that is fixed on one side at least, and open on neither.
func (c *comparison) compareFixedParam(ref paramRef, old, now lockedTool) {
	at := ref.address() + ".value"
	before := old.fixed[ref.path[0]]
	after := now.fixed[ref.path[0]]
	switch {
	case before == after:
	case after == "":
		c.wider(at, "%s is no longer sent as %s, so the upstream uses its own default", ref, before)
	case before == "":
		c.wider(at, "%s is now sent as %s, and was never sent before", ref, after)
	default:
		c.wider(at, "%s is now fixed to %s, not %s", ref, after, before)
	}
}

// sameJSONType reports whether two parameters have one type in the lock, where a path is a string.
func sameJSONType(a, b *policy.Param) bool {
	isString := func(p *policy.Param) bool { return p.Type == policy.TypeString || p.Type == policy.TypePath }
	return a.List == b.List && (a.Type == b.Type || isString(a) && isString(b))
}

// compareOpenParam compares a parameter, or a field of one, that a call can give on both sides.
func (c *comparison) compareOpenParam(ref paramRef, oldTool lockedTool, old, now *policy.Param) {
	if !sameJSONType(old, now) {
		c.addTypeChange(Wider, ref, oldTool, "is now of type "+typeOf(now)+", not "+typeOf(old)).
			withExample(ref.given(), ref.given("0.5", "null"), ref.omitted())
		return
	}
	c.comparePresence(ref, old, now)
	at := ref.address() + ".type"
	switch {
	case old.Type == now.Type:
		c.compareAccess(ref, old.Access, now.Access)
	case old.Type == policy.TypePath:
		c.wider(at, "%s is no longer guarded as a path", ref).withExample(ref.given(`"../example.txt"`, `"/example.txt"`), ref.given())
	case len(ref.path) == 1 && oldTool.takesAnyString(old):
		c.narrower(at, "%s is now guarded as a path", ref)
	default:
		c.wider(at, "%s is now guarded as a path, and is sent resolved, which may be a text that it did not take before", ref)
	}
	c.compareConstraints(ref, old, now)

	oldFields := byName(old.Fields)
	for i := range now.Fields {
		field := &now.Fields[i]
		inner := ref.field(field.Name)
		if previous := oldFields[field.Name]; previous != nil {
			c.compareOpenParam(inner, oldTool, previous, field)
		} else {
			c.inLock(Wider, inner, "is new, of type %s", typeOf(field)).withExample(inner.given())
		}
	}
	newFields := byName(now.Fields)
	for i := range old.Fields {
		if field := &old.Fields[i]; newFields[field.Name] == nil {
			c.removeLockedParam(ref.field(field.Name), field)
		}
	}
}

// comparePresence compares what becomes of a call that leaves the parameter out.
func (c *comparison) comparePresence(ref paramRef, old, now *policy.Param) {
	kind := Wider
	var effect string
	switch {
	case old.Required() == now.Required() && old.Default == now.Default:
		return
	case now.Required():
		kind = Narrower
		effect = "is now required"
	case now.Default == "":
		effect = "can now be left out, and the upstream then uses its own default"
	default:
		effect = "is now sent as " + string(now.Default) + " if it is left out"
	}
	for _, attribute := range []string{"default", "optional"} {
		if c.old.hasAttribute(ref.ofTool().address(), attribute) || c.now.hasAttribute(ref.ofTool().address(), attribute) {
			c.add(kind, ref.address()+"."+attribute, "%s %s", ref, effect).withExample(ref.omitted())
			return
		}
	}
	c.inLock(kind, ref, "%s", effect).withExample(ref.omitted())
}
