package dsl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	variableSchema    = schema("type default description", "")
	environmentSchema = schema("modes default_mode variables", "")
)

func (d *decoder) resolveVariables(environment *body) {
	given, sound := environment.variables()
	values := map[string]cty.Value{}
	for _, block := range d.blocks["variable"] {
		b := d.open(block, "var."+block.Labels[0], variableSchema)
		b.text("description")
		want := cty.DynamicPseudoType
		if attribute := b.content.Attributes["type"]; attribute != nil {
			var diagnostics hcl.Diagnostics
			want, diagnostics = typeexpr.TypeConstraint(attribute.Expr)
			d.problems.addHCL(diagnostics, attribute.Range)
		}
		name := b.label()
		values[name] = d.conform(name, b.value("default"), want, b.at("default"))
		switch value, set := given[name]; {
		case set:
			values[name] = d.conform(name, value, want, environment.at("variables"))
		case !sound:
			values[name] = cty.DynamicVal
		case b.content.Attributes["default"] == nil:
			d.problems.add(block.DefRange, "Variable "+quoted(name)+" has no value", "Give it a default, or set it in the variables of each environment.")
			values[name] = cty.DynamicVal
		}
	}
	for name := range given {
		if _, declared := values[name]; !declared {
			d.problems.add(environment.at("variables"), "Unknown variable "+quoted(name), "%s", Suggest(name, slices.Sorted(maps.Keys(values))))
		}
	}
	d.names["var"] = values
}

// variables returns what an environment sets. There need be no environment.
func (b *body) variables() (given map[string]cty.Value, sound bool) {
	if b == nil || !b.has("variables") {
		return nil, true
	}
	value := b.value("variables")
	if kind := value.Type(); kind.IsObjectType() || kind.IsMapType() {
		return value.AsValueMap(), true
	}
	if value.IsKnown() {
		b.invalid("variables", `It must be an object, as in { checkout = "/srv/repo" }.`)
	}
	return nil, false
}

func (d *decoder) conform(name string, value cty.Value, want cty.Type, at hcl.Range) cty.Value {
	converted, err := convert.Convert(value, want)
	if err != nil {
		d.problems.add(at, "Invalid value for variable "+quoted(name), "It must be of type %s: %v.", typeexpr.TypeString(want), err)
	}
	if err != nil || !converted.IsWhollyKnown() {
		return cty.DynamicVal
	}
	return converted
}

// keepModes leaves a build only the modes of its environment.
func (d *decoder) keepModes(environment *body) {
	if environment == nil || !environment.has("modes") {
		return
	}
	before := len(d.problems)
	kept, p := environment.refs("modes", "mode"), d.policy
	if len(d.problems) > before || !environment.value("modes").IsKnown() {
		return
	}
	if p.DefaultMode != "" && !slices.Contains(kept, p.DefaultMode) {
		environment.invalid("modes", "They must include the default, mode.%s. Add it, or set default_mode in this block.", p.DefaultMode)
	}
	dropped := func(name string) bool { return !slices.Contains(kept, name) }
	p.Modes = slices.DeleteFunc(p.Modes, func(m policy.Mode) bool { return dropped(m.Name) })
	for i := range p.Tools {
		p.Tools[i].Modes = slices.DeleteFunc(slices.Clone(p.Tools[i].Modes), dropped)
	}
}
