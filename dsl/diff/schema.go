package diff

// This file compares the values that two locked input schemas take. It has a rule for each common
// keyword. Any other difference is wider, since there is no proof that it is not.

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// schemaPath is the keys and indexes that lead from the top of a schema to a part of it.
type schemaPath []string

func (p schemaPath) then(key string) schemaPath { return slices.Concat(p, schemaPath{key}) }

// schemaChange is one difference in what a schema takes.
type schemaChange struct {
	path schemaPath
	// old and now are empty where the part is absent.
	old, now policy.JSON
	kind     Kind
	// unproved is set if the change is wider only because no rule covers it.
	unproved bool
}

// fieldLists are the parameters of an object on both sides. The guard refuses every other key of
// such an object, and the comparison of parameters reports those that come, go or become optional.
type fieldLists struct {
	old, now []policy.Param
	// oldFixed and newFixed name the keys that the guard adds to each call.
	oldFixed, newFixed []string
}

// schemaComparison gathers the differences between two schemas that have no text and are not entangled.
type schemaComparison struct{ changes []schemaChange }

func (s *schemaComparison) add(kind Kind, path schemaPath, old, now policy.JSON) {
	s.changes = append(s.changes, schemaChange{path: path, old: old, now: now, kind: kind})
}

func (s *schemaComparison) addUnproved(path schemaPath, old, now policy.JSON) {
	s.changes = append(s.changes, schemaChange{path: path, old: old, now: now, kind: Wider, unproved: true})
}

// compare compares two schemas, of which an absent one takes every value.
// fields is nil unless they describe an object parameter, or a list of those.
func (s *schemaComparison) compare(path schemaPath, old, now policy.JSON, fields *fieldLists) {
	switch {
	case old == now:
		return
	case !isSchema(old) || !isSchema(now):
		s.addUnproved(path, old, now)
		return
	case now == "false":
		s.add(Narrower, path, old, now)
		return
	case old == "false":
		s.add(Wider, path, old, now)
		return
	}
	before := membersOf(old)
	after := membersOf(now)
	for _, keyword := range keysOf(before, after) {
		at := path.then(keyword)
		switch {
		case before[keyword] == after[keyword]:
		case keyword == "properties":
			s.compareProperties(at, before, after, fields)
		case keyword == "items":
			s.compare(at, before[keyword], after[keyword], fields)
		case keyword == "additionalProperties":
			if fields == nil || !fields.areDeclaredIn(before) {
				s.compare(at, before[keyword], after[keyword], nil)
			}
		case keyword == "required" && fields != nil:
			s.compareKeyword(at, otherRequired(before[keyword], fields.old, fields.oldFixed), otherRequired(after[keyword], fields.now, fields.newFixed))
		default:
			s.compareKeyword(at, before[keyword], after[keyword])
		}
	}
}

func isSchema(value policy.JSON) bool {
	return value == "" || value == "true" || value == "false" || isObject(value)
}

// areDeclaredIn reports whether each old parameter is among the schema's own properties, so that additionalProperties bound none.
func (f *fieldLists) areDeclaredIn(schema jsonObject) bool {
	return isSubset(slices.Concat(namesOf(f.old), f.oldFixed), keysOf(membersOf(schema["properties"])))
}

// otherRequired returns the required keys that are neither parameters nor fixed.
func otherRequired(required policy.JSON, params []policy.Param, fixed []string) policy.JSON {
	known := byName(params)
	others := slices.DeleteFunc(itemsOf(required), func(item policy.JSON) bool {
		name, _ := stringOf(item)
		return known[name] != nil || slices.Contains(fixed, name)
	})
	if len(others) == 0 {
		return ""
	}
	return encodeArray(others)
}

func (s *schemaComparison) compareProperties(path schemaPath, old, now jsonObject, fields *fieldLists) {
	before := membersOf(old["properties"])
	after := membersOf(now["properties"])
	var oldParams, newParams map[string]*policy.Param
	if fields != nil {
		oldParams = byName(fields.old)
		newParams = byName(fields.now)
	}
	hasPatterns := old["patternProperties"] != "" || now["patternProperties"] != ""
	for _, name := range keysOf(before, after) {
		at := path.then(name)
		oldParam := oldParams[name]
		newParam := newParams[name]
		switch {
		case fields != nil && (oldParam == nil || newParam == nil || !sameJSONType(oldParam, newParam)):
			// The comparison of parameters reports this one, unless no call can give it.
			if len(path) == 1 && newParam == nil && !slices.Contains(fields.newFixed, name) {
				s.compareUnsentDefault(at, before[name], after[name])
			}
		case before[name] != "" && after[name] != "":
			s.compare(at, before[name], after[name], fieldsOf(oldParam, newParam))
		case hasPatterns:
			s.addUnproved(at, before[name], after[name])
		default:
			// On the side that does not name the property, it is an additional one.
			s.compare(at, cmp.Or(before[name], old["additionalProperties"]), cmp.Or(after[name], now["additionalProperties"]), nil)
		}
	}
}

// compareUnsentDefault compares what the upstream uses in place of a parameter that is omitted.
func (s *schemaComparison) compareUnsentDefault(path schemaPath, old, now policy.JSON) {
	if old != "" && now != "" {
		s.compareKeyword(path.then("default"), membersOf(old)["default"], membersOf(now)["default"])
	}
}

func fieldsOf(old, now *policy.Param) *fieldLists {
	if now == nil || now.Type != policy.TypeObject {
		return nil
	}
	return &fieldLists{old: old.Fields, now: now.Fields}
}

// compareKeyword compares the values of the keyword at the end of the path.
func (s *schemaComparison) compareKeyword(path schemaPath, old, now policy.JSON) {
	keyword := path[len(path)-1]
	isSelfContained := slices.Contains(selfContainedKeywords, keyword)
	switch {
	case old == now:
	case keyword == "default", isSelfContained && now == "":
		s.add(Wider, path, old, now)
	case isSelfContained && old == "":
		s.add(Narrower, path, old, now)
	case keyword == "anyOf" || keyword == "allOf":
		s.compareBranches(path, old, now)
	default:
		s.compareValues(path, old, now)
	}
}

// compareBranches compares the branches of anyOf or allOf, whose order means nothing.
func (s *schemaComparison) compareBranches(path schemaPath, old, now policy.JSON) {
	before := itemsOf(old)
	after := itemsOf(now)
	isChoice := path[len(path)-1] == "anyOf"
	switch {
	case sameSet(before, after):
	case len(before) == 0 || len(after) == 0:
		s.addUnproved(path, old, now)
	case isChoice && isSubset(after, before), !isChoice && isSubset(before, after):
		s.add(Narrower, path, old, now)
	case len(before) == len(after):
		for i := range after {
			s.compare(path.then(strconv.Itoa(i)), before[i], after[i], nil)
		}
	default:
		s.addUnproved(path, old, now)
	}
}

func (s *schemaComparison) compareValues(path schemaPath, old, now policy.JSON) {
	keyword := path[len(path)-1]
	oldNumber := exactNumber(old)
	newNumber := exactNumber(now)
	areNumbers := oldNumber != nil && newNumber != nil
	areLists := isArray(old) && isArray(now)
	var tighter bool
	switch {
	case areNumbers && slices.Contains(lowerBounds, keyword):
		tighter = newNumber.Cmp(oldNumber) > 0
	case areNumbers && slices.Contains(upperBounds, keyword):
		tighter = newNumber.Cmp(oldNumber) < 0
	case areLists && keyword == "enum":
		tighter = isSubset(itemsOf(now), itemsOf(old))
	case areLists && keyword == "required":
		tighter = isSubset(itemsOf(old), itemsOf(now))
	case keyword == "type" && len(stringsIn(now)) > 0:
		tighter = isSubset(typesOf(now), typesOf(old))
	case keyword == "uniqueItems":
		tighter = now == "true"
	case keyword != "const":
		s.addUnproved(path, old, now)
		return
	}
	if tighter {
		s.add(Narrower, path, old, now)
	} else {
		s.add(Wider, path, old, now)
	}
}

// typesOf returns the types that the value of a type keyword takes.
func typesOf(value policy.JSON) []string {
	types := stringsIn(value)
	if slices.Contains(types, "number") {
		return append(types, "integer")
	}
	return types
}

// describe says what changed, after the name of the parameter or the schema that has the change.
func (c schemaChange) describe(keyword string) phrase {
	const maxValueShown = 200
	shown := func(value policy.JSON) phrase {
		whole := cmp.Or(string(value), "none")
		return phrase{whole: whole, brief: truncate(whole, maxValueShown)}
	}
	effect := "takes more"
	switch {
	case c.unproved:
		effect = "may take more"
	case c.kind == Narrower:
		effect = "takes less"
	case c.path[len(c.path)-1] == "default":
		effect = "means something else when it is left out"
	}
	return phrasef("%s: its locked %s was %s and is now %s", effect, keyword, shown(c.old), shown(c.now))
}

// guesses returns values that might show a widening. They are only tried as examples, so they may be wrong.
func (c schemaChange) guesses() []policy.JSON {
	values := slices.Concat(without(itemsOf(c.now), itemsOf(c.old)), []policy.JSON{c.now})
	if bound := exactNumber(c.old); bound != nil {
		values = append(values, plus(c.old, 1), plus(c.old, -1), c.old)
		if length := bound.Num(); c.path[len(c.path)-1] == "maxLength" && length.IsInt64() && length.Sign() >= 0 {
			values = append(values, longerThan(length.Int64()))
		}
	}
	return append(values, `"other"`, `""`, "0", "0.5", "true", "false")
}
