package diff

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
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

// loosening is a constraint that may let more values through, and values that might show it.
type loosening struct {
	attribute string
	values    []policy.JSON
}

func (c *comparison) loosenings(old, now *policy.Param) []loosening {
	var found []loosening
	note := func(looser bool, attribute string, values ...policy.JSON) {
		if looser {
			found = append(found, loosening{attribute, values})
		}
	}
	note(len(old.Enum) > 0 && (len(now.Enum) == 0 || len(without(now.Enum, old.Enum)) > 0), "enum",
		slices.Concat(without(now.Enum, old.Enum), []policy.JSON{`"other"`, `"x"`, now.Example, now.Min, now.Max, "0", "-1", "1000"})...)
	if old.Min != now.Min && old.Min != "" {
		note(now.Min == "" || now.Min.Compare(old.Min) < 0, "min", now.Min, offset(old.Min, -1))
	}
	if old.Max != now.Max && old.Max != "" {
		note(now.Max == "" || now.Max.Compare(old.Max) > 0, "max", now.Max, offset(old.Max, 1))
	}
	if old.MaxLength != 0 && (now.MaxLength == 0 || now.MaxLength > old.MaxLength) {
		longer := c.proofs.newlyMatched(&policy.Param{Pattern: fmt.Sprintf("(?s).{0,%d}", old.MaxLength)}, now)
		note(!longer.none, "max_length", sample.String(longer.text), longerThan(int64(old.MaxLength)))
	}
	for attribute, was := range []policy.Param{{Pattern: old.Pattern}, {NotPattern: old.NotPattern}} {
		if was.Pattern != "" && was.Pattern != now.Pattern || was.NotPattern != "" && was.NotPattern != now.NotPattern {
			f := c.proofs.newlyMatched(&was, now)
			note(!f.none, []string{"pattern", "not_pattern"}[attribute], `"other text"`, sample.String(f.text), sample.String(f.text+"x"), now.Example)
		}
	}
	if len(found) == 0 || len(now.Enum) == 0 {
		return found
	}
	// A list of values settles the matter, whatever became of the other constraints.
	fresh := slices.DeleteFunc(without(now.Enum, old.Enum), func(value policy.JSON) bool { return sample.Accepts(old, value) })
	if len(fresh) == 0 {
		return nil
	}
	for i := range found {
		found[i].values = fresh
	}
	return found
}

// newlyMatched looks for a text that passes the patterns of now, and not those of old.
func (p *prover) newlyMatched(old, now *policy.Param) finding {
	whole := func(pattern string) string { return cmp.Or(pattern, "(?s:.*)") }
	anywhere := func(pattern string) string { return "(?s:.*)(?:" + cmp.Or(pattern, nothing) + ")(?s:.*)" }
	key := [4]string{whole(now.Pattern), anywhere(now.NotPattern), whole(old.Pattern), anywhere(old.NotPattern)}
	f, ok := p.values[key]
	if !ok {
		f = p.search(key[:], func(matches []bool) (wanted, hopeless bool) {
			return !matches[1] && (!matches[2] || matches[3]), false
		})
		p.values[key] = f
	}
	return f
}

func offset(number policy.JSON, by int64) policy.JSON {
	value, ok := new(big.Rat).SetString(string(number))
	if !ok {
		return ""
	}
	digits, _ := value.FloatPrec()
	return policy.JSON(value.Add(value, big.NewRat(by, 1)).FloatString(digits))
}

func describeConstraint(attribute string, old, now *policy.Param) string {
	value := func(p *policy.Param) string {
		quoted := func(text string) string { return strings.TrimPrefix(strconv.Quote(text), `""`) }
		return cmp.Or(map[string]string{
			"enum": list(names(p.Enum, func(v policy.JSON) string { return string(v) })), "min": string(p.Min), "max": string(p.Max),
			"max_length": strings.TrimPrefix(strconv.Itoa(p.MaxLength), "0"), "pattern": quoted(p.Pattern), "not_pattern": quoted(p.NotPattern),
		}[attribute], "none")
	}
	return fmt.Sprintf("%s was %s and is now %s", attribute, value(old), value(now))
}
