package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func byName(params []policy.Param) map[string]*policy.Param {
	index := make(map[string]*policy.Param, len(params))
	for i := range params {
		index[params[i].Name] = &params[i]
	}
	return index
}

func typeOf(p *policy.Param) string {
	if p.List {
		return "list(" + p.Type.String() + ")"
	}
	return p.Type.String()
}

// parameter is where a parameter stands in a tool.
type parameter struct {
	tool *policy.Tool
	path []string
}

func (p parameter) address() string {
	return "tool." + p.tool.Name + ".param." + strings.Join(p.path, ".param.")
}

func (p parameter) String() string {
	return "parameter " + strings.Join(p.path, ".") + " of tool " + p.tool.Name
}

// given leads to calls that give the parameter one of the values, or any if there are none.
func (p parameter) given(values ...policy.JSON) lead {
	return lead{tool: p.tool, slot: strings.Join(p.path, "."), values: values}
}

// omitted leads to calls that give what is around the parameter, and only what they must.
func (p parameter) omitted() lead {
	return lead{tool: p.tool, slot: strings.Join(p.path[:len(p.path)-1], "."), defaults: true}
}

func (c *comparison) compareParams(t *policy.Tool, within []string, old, now []policy.Param) {
	before, after := byName(old), byName(now)
	for i := range now {
		p := parameter{t, append(slices.Clip(within), now[i].Name)}
		if was := before[now[i].Name]; was != nil {
			c.compareParam(p, was, &now[i])
		} else {
			c.wider(p.address(), "%s is new, of type %s", p, typeOf(&now[i])).show(p.given())
		}
	}
	for _, was := range old {
		switch p := (parameter{t, append(slices.Clip(within), was.Name)}); {
		case after[was.Name] != nil:
		case was.Optional && was.Default == "":
			c.narrower(p.address(), "%s is removed", p)
		default:
			c.wider(p.address(), "%s is removed, so calls now run with no value for it", p).show(p.omitted())
		}
	}
}

func (c *comparison) compareParam(p parameter, old, now *policy.Param) {
	at, subject := p.address(), p.String()
	c.text(at+".description", "the description of "+subject, old.Description, now.Description)
	if old.Type != now.Type || old.List != now.List {
		c.wider(at+".type", "%s is now of type %s, not %s", p, typeOf(now), typeOf(old)).
			show(p.given(), p.given("0.5", `"../example.txt"`, `"/example.txt"`), p.omitted())
		return
	}
	switch {
	case old.Required() || now.Required():
		c.right(at+".optional", subject, !old.Required(), !now.Required(), "can now be left out", "is now required", p.omitted())
	case old.Default != now.Default:
		c.wider(at+".default", "the default of %s goes from %s to %s", p, cmp.Or(old.Default, "none"), cmp.Or(now.Default, "none")).show(p.omitted())
	}
	switch {
	case old.Access == now.Access:
	case now.Access == policy.Read:
		c.wider(at+".access", "%s is now checked only for reading, so it takes read-only and protected paths", p).show(c.protectedPaths(p)...)
	default:
		c.wider(at+".access", "%s is now a path that the tool writes", p)
	}
	c.right(at+".allow_dash", subject, old.AllowDash, now.AllowDash, `can now start with "-", so it can be an option`, `can no longer start with "-"`,
		p.given(append([]policy.JSON{`"--help"`, `"-x"`, `"-1"`, "-1", now.Min, now.Example}, now.Enum...)...))
	looser := c.loosenings(old, now)
	for _, l := range looser {
		c.wider(at+"."+l.attribute, "%s takes more: %s", p, describeConstraint(l.attribute, old, now)).show(p.given(l.values...))
	}
	for _, l := range c.loosenings(now, old) {
		if !slices.ContainsFunc(looser, func(other loosening) bool { return other.attribute == l.attribute }) {
			c.narrower(at+"."+l.attribute, "%s takes less: %s", p, describeConstraint(l.attribute, old, now))
		}
	}
	c.compareParams(p.tool, p.path, old.Fields, now.Fields)
}

func (c *comparison) protectedPaths(p parameter) []lead {
	leads := []lead{p.given()}
	for _, name := range p.tool.Roots {
		l := p.given()
		l.root = c.now.Root(name)
		l.files = append(pathsOf(c.proofs.lost(l.root.Protect, nil, "")), exampleName)
		leads = append(leads, l)
	}
	return leads
}
