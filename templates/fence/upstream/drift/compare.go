package drift

import (
	"maps"
	"slices"
	"strconv"
)

// comparer walks a locked schema and a listed one side by side.
type comparer struct {
	work   *budget
	locked *reader
	listed *reader
	// known has the findings for each pair that has been reached, so that a shared or recursive schema is compared once.
	known map[shapePair]findings
}

type shapePair struct {
	locked *shape
	listed *shape
}

func (c *comparer) compareTop(fixed []string) findings {
	// A fixed parameter is in every call, so it is as if both sides required it.
	alwaysSent := anyShape()
	alwaysSent.objects[0].required = map[string]bool{}
	for _, name := range fixed {
		alwaysSent.objects[0].required[name] = true
	}
	// Arguments are an object, whether or not the schema says so.
	alwaysSent.types = typeObject
	alwaysSent.arrays = nil
	before := intersection(c.locked.shapeOf(c.locked.top), alwaysSent, c.work)
	after := intersection(c.listed.shapeOf(c.listed.top), alwaysSent, c.work)
	return c.compareShapes(before, after)
}

func (c *comparer) compare(locked, listed *schema) findings {
	if locked == nil && listed == nil {
		return findings{}
	}
	return c.compareShapes(c.locked.shapeOf(locked), c.listed.shapeOf(listed))
}

func (c *comparer) compareShapes(before, after *shape) findings {
	pair := shapePair{locked: before, listed: after}
	found, reached := c.known[pair]
	if reached || !c.work.spend(1+len(before.notes)+len(after.notes)) {
		return found
	}
	c.known[pair] = findings{}
	c.work.descend()
	defer c.work.ascend()

	if before.types != after.types {
		found.add(finding{change: typeChanged})
	} else {
		found.merge("", c.compareAlternatives(before.objects, after.objects, c.compareObjects))
		found.merge("", c.compareAlternatives(before.arrays, after.arrays, c.compareArrays))
		found.merge("", compareNotes(before.notes, after.notes))
	}
	c.known[pair] = found
	return found
}

// compareAlternatives matches each alternative of a union with the nearest on the other side, whatever their order.
func (c *comparer) compareAlternatives(before, after []layout, compare func(before, after layout) findings) findings {
	var found findings
	if len(before) == 0 || len(after) == 0 {
		return found
	}
	// kept marks the listed alternatives that can stand for a locked one.
	kept := make([]bool, len(after))
	for _, locked := range before {
		var nearest findings
		for i, listed := range after {
			if !c.work.spend(locked.size() + listed.size()) {
				return found
			}
			candidate := compare(locked, listed)
			kept[i] = kept[i] || len(candidate.breaking) == 0
			if i == 0 || candidate.fewerThan(nearest) {
				nearest = candidate
			}
		}
		found.merge("", nearest)
	}
	if len(found.breaking) == 0 && slices.Contains(kept, false) {
		found.add(finding{change: typeChanged})
	}
	return found
}

func (c *comparer) compareObjects(before, after layout) findings {
	var found findings
	for _, name := range slices.Sorted(maps.Keys(before.properties)) {
		step := propertyStep(name)
		if after.properties[name] == nil {
			found.add(finding{change: gone, path: step})
			continue
		}
		found.merge(step, c.compare(before.properties[name], after.properties[name]))
		if after.required[name] && !before.required[name] {
			found.add(finding{change: becameRequired, path: step})
		}
		if before.required[name] && !after.required[name] {
			found.add(finding{change: becameOptional, path: step})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after.required)) {
		if before.properties[name] == nil && !before.required[name] {
			found.add(finding{change: newRequired})
			found.add(finding{change: newRequiredNamed, name: name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after.properties)) {
		if before.properties[name] == nil && !after.required[name] {
			found.add(finding{change: newOptional, name: name})
		}
	}
	if before.rest != nil && after.rest != nil {
		found.merge(".*", c.compare(before.rest, after.rest))
	} else if before.rest != nil || after.rest != nil {
		found.add(finding{change: constraintsChanged})
	}
	return found
}

func (c *comparer) compareArrays(before, after layout) findings {
	var found findings
	if len(before.positions) != len(after.positions) {
		found.add(finding{change: typeChanged})
		return found
	}
	for i := range before.positions {
		found.merge("["+strconv.Itoa(i)+"]", c.compare(before.positions[i], after.positions[i]))
	}
	found.merge("[]", c.compare(before.rest, after.rest))
	return found
}

func compareNotes(before, after map[note]bool) findings {
	var wording, constraints bool
	for n := range unionOfSets(before, after) {
		if before[n] != after[n] {
			wording = wording || n.wording
			constraints = constraints || !n.wording
		}
	}
	var found findings
	if wording {
		found.add(finding{change: wordingChanged})
	}
	if constraints {
		found.add(finding{change: constraintsChanged})
	}
	return found
}
