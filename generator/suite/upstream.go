package suite

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// hiddenArguments returns a valid call with each fixed or omitted parameter added.
// A fixed one gets its own value, so that only its being hidden can refuse it.
func hiddenArguments(tool *policy.Tool, upstream *policy.Upstream) []cross.Argument {
	valid := sample.Calls(tool)[0].Args("", harmlessPath)
	var list []cross.Argument
	add := func(name string, cause cross.Cause, value policy.JSON) {
		if slices.Contains(tool.IgnoreArguments, name) {
			return
		}
		args := "{" + string(sample.String(name)+":"+value)
		if valid != "{}" {
			args += ","
		}
		args += strings.TrimPrefix(string(valid), "{")
		list = append(list, cross.Argument{Tool: tool.Name, Param: name, Cause: cause, Args: args})
	}
	for _, constant := range upstream.Fixed {
		add(constant.Name, cross.Fixed, constant.Value)
	}
	for _, name := range upstream.Omitted {
		add(name, cross.Omitted, "1")
	}
	return list
}

// maxOpenSlots is how many of a tool's parameters and fields get rows although the policy does not narrow them.
// Each row is a whole call, so the suite would grow with the square of a number that the upstream chooses.
const maxOpenSlots = 50

// withFewOpenSlots returns each slot that the policy narrows, and the first of the others.
func withFewOpenSlots(slots []sample.Slot) []sample.Slot {
	var kept []sample.Slot
	open := 0
	for _, slot := range slots {
		p := slot.Param
		isNarrowed := p.Type == policy.TypePath || p.Min != "" || p.Max != "" || cross.IsConstrained(p)
		if !isNarrowed {
			open++
		}
		if isNarrowed || open <= maxOpenSlots {
			kept = append(kept, slot)
		}
	}
	return kept
}

// lockedCandidates returns values at the edges of the locked rules. Those of a
// locked enum are the ones with which a narrower enum is the only cause of a refusal.
func lockedCandidates(p *policy.Param, locked cross.Locked) []string {
	isNumber := p.Type == policy.TypeInteger || p.Type == policy.TypeNumber
	isText := p.Type == policy.TypeString || p.Type == policy.TypePath
	var list []string
	if isNumber {
		list = slices.Concat(beyond(p.Type, policy.JSON(locked.Minimum), -1), beyond(p.Type, policy.JSON(locked.Maximum), 1))
	}
	if isText && locked.MinLength > 0 {
		list = append(list, "")
	}
	for _, choice := range locked.Enum {
		var text string
		var number json.Number
		isQuoted := strings.HasPrefix(string(choice), `"`)
		switch {
		case isText && isQuoted && json.Unmarshal(choice, &text) == nil:
			list = append(list, text)
		case isNumber && !isQuoted && json.Unmarshal(choice, &number) == nil && number != "":
			list = append(list, number.String())
		}
	}
	return list
}

// ofAnotherType returns a value of none of the locked types, or "" if the schema names none.
func ofAnotherType(locked cross.Locked) policy.JSON {
	types := string(locked.Type)
	switch {
	case types == "":
		return ""
	case !strings.Contains(types, `"boolean"`):
		return "true"
	case !strings.Contains(types, `"string"`):
		return `"a"`
	}
	return ""
}

// locksPathText reports whether the locked schema has rules for the text of one of the tool's paths.
func locksPathText(tool *policy.Tool) bool {
	return slices.ContainsFunc(sample.Slots(tool), func(slot sample.Slot) bool {
		return slot.Param.Type == policy.TypePath && cross.LockedOf(tool, slot.Name).LimitsText()
	})
}

// fitsLock reports whether the locked schema takes the made-up call that has a value in the slot. It is true of a
// tool with no upstream. It asks the guard, but only to leave out rows that would be refused for a second cause.
func fitsLock(tool *policy.Tool, slot sample.Slot) bool {
	if tool.Abilities().Upstream == nil {
		return true
	}
	var value policy.JSON
	if slot.Param != nil {
		value, _ = sample.Item(slot.Param)
	}
	_, refusal := tool.ParseArguments([]byte(slot.Args(value, nil)))
	return refusal == nil
}
