package dsl

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var environmentBlock = &blockType{
	name:    "environment",
	help:    "A build of its own, named `<server>-<environment>`.",
	label:   "name",
	repeats: true,
}

var (
	environmentModes       = environmentBlock.references("modes", "mode", "The modes that are compiled in. Without it, all of them.")
	environmentDefaultMode = environmentBlock.reference("default_mode", "mode", "Replaces that of `server`.")
	environmentVariables   = environmentBlock.variableValues("variables", "The values of variables, as in `{ checkout = \"/srv/repo\" }`.")
)

// variableValuesAttribute holds an object with a value of any type for each variable.
type variableValuesAttribute struct{ *attribute }

func (t *blockType) variableValues(name, help string) variableValuesAttribute {
	return variableValuesAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueObject})}
}

// read returns false after a mistake, when it cannot be told which variables are set.
func (a variableValuesAttribute) read(b *body) (values map[string]cty.Value, ok bool) {
	if !b.has(a) {
		return nil, true
	}
	if b.evaluationFailed(a) {
		return nil, false
	}
	object := b.rawValue(a)
	if t := object.Type(); !t.IsObjectType() && !t.IsMapType() {
		b.reportInvalid(a, `It must be an object, as in { checkout = "/srv/repo" }.`)
		return nil, false
	}
	return object.AsValueMap(), true
}

// keepModesOf removes the modes that the environment leaves out, from the build and from its tools.
// The environment is nil if the policy has none.
func (d *decoder) keepModesOf(environment *body) {
	if environment == nil || !environment.has(environmentModes) || environment.evaluationFailed(environmentModes) {
		return
	}
	problemsBefore := len(d.problems)
	kept := environmentModes.read(environment)
	if len(d.problems) > problemsBefore {
		return
	}
	p := d.policy
	if p.DefaultMode != "" && !slices.Contains(kept, p.DefaultMode) {
		environment.reportInvalid(environmentModes, "They must include the default, mode.%s. Add it, or set default_mode in this block.", p.DefaultMode)
	}
	isDropped := func(name string) bool { return !slices.Contains(kept, name) }
	p.Modes = slices.DeleteFunc(p.Modes, func(m policy.Mode) bool { return isDropped(m.Name) })
	for i := range p.Tools {
		// The tool in d.tools shares this slice, and keeps all its modes.
		p.Tools[i].Modes = slices.DeleteFunc(slices.Clone(p.Tools[i].Modes), isDropped)
	}
}
