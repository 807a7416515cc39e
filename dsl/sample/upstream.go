package sample

import (
	"encoding/json"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Value makes up a whole value for a parameter of an upstream's tool: also a list or an object.
func Value(p *policy.Param) policy.JSON {
	return filler{forUpstream: true}.whole(Slot{}.field(p))
}

// maxExtras is how many optional parameters are tried, to complete a call.
const maxExtras = 16

// fitted returns the filler with the choices under which the locked schema accepts the call, when the slot has a
// valid value. A schema can ask for more than its parameters say: one of two optional ones, or a list of one item.
func (f filler) fitted(top, target Slot) filler {
	trial := f
	if f.target != "" {
		trial.value = filler{paths: f.paths}.item(target)
	}
	var optional []string
	for i := range top.tool.Params {
		if field := top.field(&top.tool.Params[i]); !f.sends(field) && len(optional) < maxExtras {
			optional = append(optional, field.Name)
		}
	}
	extras := [][]string{nil}
	for i := range optional {
		extras = append(extras, optional[i:i+1])
	}
	for i := 2; i <= len(optional); i++ {
		extras = append(extras, optional[:i])
	}
	for _, extra := range extras {
		for _, alone := range []bool{false, true} {
			trial.extra = extra
			trial.alone = alone
			if _, refusal := top.tool.ParseArguments([]byte(trial.object(top, top.tool.Params))); refusal == nil {
				trial.value = f.value
				return trial
			}
		}
	}
	return f
}

// usesExample reports whether the whole of the parameter's example is sent, and not just its first item.
func (f filler) usesExample(s Slot) bool {
	if !f.forUpstream || s.Param.Example == "" || f.aimsAt(s) {
		return false
	}
	isChosen := func(inner Slot) bool {
		return f.given[inner.Name] != "" || f.paths != nil && inner.Param.Type == policy.TypePath
	}
	return !slices.ContainsFunc(append(s.below(s.Param.Fields), s), isChosen) && s.Param.Check(s.Param.Example) == nil
}

// itemsBefore returns the items that come before the last one of a list. An upstream's list is as long as its example.
func (f filler) itemsBefore(s Slot) []policy.JSON {
	plain := filler{paths: f.paths, given: f.given, forUpstream: f.forUpstream}
	var example []json.RawMessage
	if f.forUpstream {
		_ = json.Unmarshal([]byte(s.Param.Example), &example) // It stays empty if there is none.
	}
	var items []policy.JSON
	for i := 1; i < len(example); i++ {
		// The first item of the example is left for the last place.
		item := policy.JSON(example[i])
		if !plain.usesExample(s) {
			item = plain.item(s)
		}
		items = append(items, item)
	}
	if len(items) == 0 && f.aimsAt(s) && !f.alone {
		items = append(items, plain.item(s))
	}
	return items
}
