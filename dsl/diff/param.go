package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// paramRef names a parameter of a tool in the new policy. With an empty path it names the tool's whole arguments.
type paramRef struct {
	tool *policy.Tool
	// path has the names of the objects around the parameter, and then its own.
	path []string
	// upstream is set if that upstream's param block is the one to report on, once for all of its tools.
	upstream string
}

// ofTool names the same parameter as the tool's own.
func (p paramRef) ofTool() paramRef { return paramRef{tool: p.tool, path: p.path} }

func (p paramRef) field(name string) paramRef {
	return paramRef{tool: p.tool, path: slices.Concat(p.path, []string{name}), upstream: p.upstream}
}

func (p paramRef) address() string {
	block := p.tool.Address()
	if p.upstream != "" {
		block = "upstream." + p.upstream
	}
	return block + ".param." + strings.Join(p.path, ".param.")
}

func (p paramRef) String() string {
	if p.upstream != "" {
		return "parameter " + dotted(p.path) + " of upstream " + p.upstream
	}
	return "parameter " + dotted(p.path) + " of " + subjectOf(p.tool)
}

// given is a hint at calls that give the parameter one of the values, or any value if there are none.
func (p paramRef) given(values ...policy.JSON) hint {
	return hint{tool: p.tool, slot: strings.Join(p.path, "."), values: values}
}

// omitted is a hint at calls that give the object around the parameter, and only what they must.
func (p paramRef) omitted() hint {
	parent := p.path[:len(p.path)-1]
	return hint{tool: p.tool, slot: strings.Join(parent, "."), omitDefaults: true}
}

// compareParams compares the fields of an object, or the parameters of a tool.
func (c *comparison) compareParams(parent paramRef, old, now []policy.Param) {
	oldByName := byName(old)
	for i := range now {
		param := &now[i]
		ref := parent.field(param.Name)
		if previous := oldByName[param.Name]; previous != nil {
			c.compareParam(ref, previous, param)
		} else {
			c.wider(ref.address(), "%s is new, of type %s", ref, typeOf(param)).withExample(ref.given())
		}
	}
	newByName := byName(now)
	for _, param := range old {
		if newByName[param.Name] != nil {
			continue
		}
		ref := parent.field(param.Name)
		if dsl.MayBeAbsent(param) {
			c.narrower(ref.address(), "%s is removed", ref)
		} else {
			c.wider(ref.address(), "%s is removed, so calls now run with no value for it", ref).withExample(ref.omitted())
		}
	}
}

func (c *comparison) compareParam(ref paramRef, old, now *policy.Param) {
	at := ref.address()
	subject := ref.String()
	c.compareText(at+".description", "the description of "+subject, old.Description, now.Description)
	if !sameType(old, now) {
		// A fraction shows that an integer became a number, and a path out of the roots that a path became a string.
		c.wider(at+".type", "%s is now of type %s, not %s", ref, typeOf(now), typeOf(old)).
			withExample(ref.given(), ref.given("0.5", `"../example.txt"`, `"/example.txt"`), ref.omitted())
		return
	}
	switch {
	case old.Required() || now.Required():
		c.compareRight(at+".optional", subject, !old.Required(), !now.Required(), "can now be left out", "is now required", ref.omitted())
	case old.Default != now.Default:
		c.wider(at+".default", "the default of %s goes from %s to %s", ref, cmp.Or(old.Default, "none"), cmp.Or(now.Default, "none")).
			withExample(ref.omitted())
	}
	c.compareAccess(ref, old.Access, now.Access)
	mayStartWithDash := append([]policy.JSON{`"--help"`, `"-x"`, `"-1"`, "-1", now.Min, now.Example}, now.Enum...)
	c.compareRight(at+".allow_dash", subject, old.AllowDash, now.AllowDash,
		`can now start with "-", so it can be an option`, `can no longer start with "-"`, ref.given(mayStartWithDash...))
	c.compareConstraints(ref, old, now)
	c.compareParams(ref, old.Fields, now.Fields)
}

// compareAccess reports either change as wider. A path that becomes one to write lets the
// tool change files, and one that is now checked only for reading may be a protected one.
func (c *comparison) compareAccess(ref paramRef, old, now policy.Access) {
	if old == now {
		return
	}
	at := ref.address() + ".access"
	if now != policy.Read {
		c.wider(at, "%s is now a path that the tool writes", ref)
		return
	}
	hints := []hint{ref.given()}
	for _, name := range ref.tool.Roots {
		protected := ref.given()
		protected.root = c.now.Root(name)
		protected.files = append(c.prover.pathsMatching(protected.root.Protect), exampleName)
		hints = append(hints, protected)
	}
	c.wider(at, "%s is now checked only for reading, so it takes read-only and protected paths", ref).withExample(hints...)
}

// compareConstraints reports a constraint that takes both more and less only as wider.
func (c *comparison) compareConstraints(ref paramRef, old, now *policy.Param) {
	at := ref.address()
	loosened := c.prover.loosenings(old, now)
	for _, l := range loosened {
		c.wider(at+"."+l.attribute, "%s takes more: %s", ref, l.describeChange(old, now)).withExample(ref.given(l.values...))
	}
	// What would be looser if the change were undone is tighter.
	for _, l := range c.prover.loosenings(now, old) {
		alsoLoosened := slices.ContainsFunc(loosened, func(other loosening) bool { return other.attribute == l.attribute })
		if !alsoLoosened {
			c.narrower(at+"."+l.attribute, "%s takes less: %s", ref, l.describeChange(old, now))
		}
	}
}

// compareOutputs compares the fields of a handler's result, or of an object in it. block is the address around them.
func (c *comparison) compareOutputs(block, subject string, old, now []policy.Param) {
	if len(old) > 0 && len(now) == 0 {
		c.wider(block, "%s now returns any text in place of its fields", subject)
		return
	}
	oldByName := byName(old)
	for _, field := range now {
		at := block + ".output." + field.Name
		previous := oldByName[field.Name]
		if previous == nil || !sameType(previous, &field) {
			c.wider(at, "%s now returns %s, of type %s", subject, field.Name, typeOf(&field))
			continue
		}
		if previous.Optional != field.Optional || previous.Description != field.Description {
			c.wording(at, "%s describes its result %s in other terms: %q", subject, field.Name, field.Description)
		}
		c.compareOutputs(at, subject, previous.Fields, field.Fields)
	}
	newByName := byName(now)
	for _, field := range old {
		if newByName[field.Name] == nil {
			c.narrower(block, "%s no longer returns %s", subject, field.Name)
		}
	}
}

func byName(params []policy.Param) map[string]*policy.Param {
	index := make(map[string]*policy.Param, len(params))
	for i := range params {
		index[params[i].Name] = &params[i]
	}
	return index
}

func namesOf(params []policy.Param) []string {
	return texts(params, func(param policy.Param) string { return param.Name })
}

func sameType(a, b *policy.Param) bool { return a.Type == b.Type && a.List == b.List }

func typeOf(p *policy.Param) string {
	if p.List {
		return "list(" + p.Type.String() + ")"
	}
	return p.Type.String()
}
