package dsl

// This file gives a build the values of its variables, which handlers can read.

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/dsl/internal/printjson"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxPrintedExponent is the largest binary exponent of a number that is written in decimal.
// The time to print a number grows with the square of its exponent.
const maxPrintedExponent = 4096

// listVariables adds the variables to a build that has a Go tool. A disabled one counts,
// since all builds share the handlers' code.
func (d *decoder) listVariables() {
	isHandler := func(t *declaredTool) bool { return t.Abilities().Kind == policy.KindHandler }
	// After a mistake a value may be unknown, and the build is not used.
	if len(d.problems) > 0 || !slices.ContainsFunc(d.tools, isHandler) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(d.variableTypes)) {
		d.policy.Variables = append(d.policy.Variables, policy.Variable{
			Name:  name,
			Type:  d.doc.standIns.restore(typeexpr.TypeString(d.variableTypes[name])),
			Value: printjson.Compact(d.plainValue(d.scope.values["var"][name])),
		})
	}
}

// plainValue returns a value as encoding/json takes it. Unlike [body.encodeJSON] it refuses nothing, because a
// variable may hold anything: a reference becomes a string such as "root.work", and so does a number that JSON cannot hold.
func (d *decoder) plainValue(value cty.Value) any {
	switch t := value.Type(); {
	case !isPresent(value):
		return nil
	case t == referenceType:
		target := value.EncapsulatedValue().(*reference)
		return target.blockType + "." + target.name
	case t == cty.String:
		return d.doc.standIns.restore(value.AsString())
	case t == cty.Bool:
		return value.True()
	case t == cty.Number:
		return plainNumber(value.AsBigFloat())
	case t.IsObjectType() || t.IsMapType():
		fields := map[string]any{}
		for key, field := range value.AsValueMap() {
			fields[d.doc.standIns.restore(key)] = d.plainValue(field)
		}
		return fields
	}
	items := []any{}
	for _, item := range value.AsValueSlice() {
		items = append(items, d.plainValue(item))
	}
	return items
}

func plainNumber(number *big.Float) any {
	exponent := number.MantExp(nil)
	if number.IsInf() || max(exponent, -exponent) > maxPrintedExponent {
		return number.Text('x', -1)
	}
	return json.Number(number.Text('f', -1))
}
