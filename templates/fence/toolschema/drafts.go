package toolschema

import (
	"slices"
	"strconv"
)

// modernize returns a copy of one schema object with the spellings of older drafts replaced by those of 2020-12.
func modernize(source *Value) *Value {
	modern := &Value{Kind: Object}
	for _, member := range source.Members {
		if !saysNothing(member) {
			modern.Add(member.Name, member.Value)
		}
	}
	modernizeTuple(modern)
	modernizeDependencies(modern)
	modernizeBound(modern, "minimum", "exclusiveMinimum")
	modernizeBound(modern, "maximum", "exclusiveMaximum")
	// OpenAPI says "nullable" where JSON Schema lists the type null.
	if kind := modern.Get("type"); modern.Get("nullable").IsTrue() && kind != nil && kind.Kind == String && kind.Text != string(Null) {
		modern.Set("type", &Value{Kind: Array, Items: []*Value{kind, Text(string(Null))}})
	}
	return modern
}

// saysNothing reports whether a member is one of the harmless mistakes that servers make.
func saysNothing(member Member) bool {
	switch member.Name {
	case "const", "default":
		return false
	case "required":
		return member.Value.Kind == Boolean || member.Value.Kind == Null
	}
	return member.Value.Kind == Null
}

func modernizeTuple(s *Value) {
	items := s.Get("items")
	if items == nil || items.Kind != Array {
		return
	}
	s.Delete("items")
	if len(items.Items) > 0 {
		s.Set("prefixItems", items)
	}
	if rest := s.Get("additionalItems"); rest != nil {
		s.Set("items", rest)
	}
}

func modernizeDependencies(s *Value) {
	dependencies := s.Get("dependencies")
	if dependencies == nil {
		return
	}
	keys := &Value{Kind: Object}
	schemas := &Value{Kind: Object}
	for _, member := range dependencies.Members {
		if member.Value.Kind == Array {
			keys.Add(member.Name, member.Value)
		} else {
			schemas.Add(member.Name, member.Value)
		}
	}
	if len(keys.Members) > 0 {
		s.Set("dependentRequired", keys)
	}
	if len(schemas.Members) > 0 {
		s.Set("dependentSchemas", schemas)
	}
}

// modernizeBound replaces the boolean with which draft 4 makes a bound exclusive.
func modernizeBound(s *Value, inclusive, exclusive string) {
	flag := s.Get(exclusive)
	if flag == nil || flag.Kind != Boolean {
		return
	}
	s.Delete(exclusive)
	if bound := s.Get(inclusive); bound != nil && flag.IsTrue() {
		s.Delete(inclusive)
		s.Set(exclusive, bound)
	}
}

var allTypes = []Kind{Null, Boolean, Number, Integer, String, Array, Object}

// isWellFormed reports whether a keyword has a value of the kind that it takes.
func isWellFormed(name string, value *Value) bool {
	switch name {
	case "type":
		isUnknown := func(kind string) bool { return !slices.Contains(allTypes, Kind(kind)) }
		kinds := texts(value)
		return len(kinds) > 0 && len(kinds) <= len(allTypes) && !slices.ContainsFunc(kinds, isUnknown)
	case "$ref", "pattern", "title", "description", "format", "contentEncoding", "contentMediaType":
		return value.Kind == String
	case "enum", "examples":
		return value.Kind == Array
	case "uniqueItems", "deprecated", "readOnly", "writeOnly":
		return value.Kind == Boolean
	case "required":
		return isListOfStrings(value)
	case "dependentRequired":
		return value.Kind == Object && !slices.ContainsFunc(value.Members, func(m Member) bool { return !isListOfStrings(m.Value) })
	}
	switch forms[name] {
	case formNumber:
		number, ok := floatOf(value)
		return ok && (name != "multipleOf" || number > 0)
	case formCount:
		number, ok := floatOf(value)
		return ok && number >= 0 && IsWhole(value.Text)
	case formSchemaList:
		return len(value.Items) > 0
	case formSchemaMap:
		return value.Kind == Object
	}
	return true
}

func isListOfStrings(value *Value) bool {
	return value.Kind == Array && !slices.ContainsFunc(value.Items, func(item *Value) bool { return item.Kind != String })
}

func floatOf(value *Value) (float64, bool) {
	number, err := strconv.ParseFloat(value.Text, 64)
	return number, value.Kind == Number && err == nil
}

func roundsToZero(value *Value) bool {
	number, _ := floatOf(value)
	return number == 0
}
