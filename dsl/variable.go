package dsl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

var variableBlock = &blockType{
	name:    "variable",
	help:    "A value that each environment may set, used as `var.name`.",
	label:   "name",
	repeats: true,
}

var (
	variableType        = variableBlock.typeConstraint("type", "An HCL type, such as `string` or `list(string)`. Without it, any value will do.")
	variableDefault     = variableBlock.anyValue("default", "The value where an environment sets none. Without it, each environment must set one.")
	variableDescription = variableBlock.text("description", "For readers of the policy.")
)

// typeConstraintAttribute holds a type in HCL's own syntax. It is read as syntax, and never evaluated.
type typeConstraintAttribute struct{ *attribute }

func (t *blockType) typeConstraint(name, help string) typeConstraintAttribute {
	return typeConstraintAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueTypeName})}
}

// read returns the type that takes any value if the attribute is absent.
func (a typeConstraintAttribute) read(b *body) cty.Type {
	written := b.syntax(a)
	if written == nil {
		return cty.DynamicPseudoType
	}
	constraint, diagnostics := typeexpr.TypeConstraint(written.Expr)
	b.problems.addHCL(diagnostics, written.Range)
	return constraint
}

// anyValueAttribute holds a value of any type. Here null is a value like any other.
type anyValueAttribute struct{ *attribute }

func (t *blockType) anyValue(name, help string) anyValueAttribute {
	return anyValueAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueAny})}
}

func (a anyValueAttribute) read(b *body) (value cty.Value, written bool) {
	return b.rawValue(a), b.syntax(a) != nil
}

// decodeVariables gives the scope a value for each variable: the environment's, or else the default.
// A variable with a mistake gets the unknown value. The environment is nil if the policy has none.
func (d *decoder) decodeVariables(environment *body) {
	var given map[string]cty.Value
	givenIsValid := true
	if environment != nil {
		given, givenIsValid = environmentVariables.read(environment)
	}
	values := map[string]cty.Value{}
	d.variableTypes = map[string]cty.Type{}
	for _, block := range d.doc.blocksOf(variableBlock) {
		name := block.Labels[0]
		b := d.open(variableBlock, block, "var."+name)
		variableDescription.read(b) // It is only checked.
		want := variableType.read(b)
		d.variableTypes[name] = want
		// The default is checked even where the environment replaces it.
		defaultValue, hasDefault := variableDefault.read(b)
		defaultValue = d.convertVariable(name, defaultValue, want, b.rangeOf(variableDefault))

		givenValue, isGiven := given[name]
		switch {
		case isGiven:
			values[name] = d.convertVariable(name, givenValue, want, environment.rangeOf(environmentVariables))
		case !givenIsValid:
			values[name] = cty.DynamicVal
		case hasDefault:
			values[name] = defaultValue
		default:
			d.problems.add(block.DefRange, "Variable "+quoted(name)+" has no value", "Give it a default, or set it in the variables of each environment.")
			values[name] = cty.DynamicVal
		}
	}
	for name := range given {
		if _, declared := values[name]; !declared {
			d.problems.add(environment.rangeOf(environmentVariables), "Unknown variable "+quoted(name),
				"%s", Suggest(name, slices.Sorted(maps.Keys(values))))
		}
	}
	d.scope.values["var"] = values
}

// convertVariable returns a variable's value as the wanted type, or the unknown value after a mistake.
func (d *decoder) convertVariable(name string, value cty.Value, want cty.Type, at hcl.Range) cty.Value {
	converted, err := convert.Convert(value, want)
	if err != nil {
		d.problems.add(at, "Invalid value for variable "+quoted(name), "It must be of type %s: %v.", typeexpr.TypeString(want), err)
		return cty.DynamicVal
	}
	if !converted.IsWhollyKnown() {
		return cty.DynamicVal
	}
	return converted
}
