package diff

import (
	"regexp"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The keywords of JSON Schema that decide which values are valid, by what they hold.
// Every other keyword, known or not, is only text for the model.
var (
	// schemaKeywords hold a schema or a list of schemas.
	schemaKeywords = []string{
		"additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "else", "if", "items", "not",
		"oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
	}
	// namedSchemaKeywords hold an object of schemas.
	namedSchemaKeywords = []string{"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
	// setKeywords hold a list whose order means nothing.
	setKeywords = []string{"enum", "required", "type"}
	lowerBounds = []string{"exclusiveMinimum", "minItems", "minLength", "minProperties", "minimum"}
	upperBounds = []string{"exclusiveMaximum", "maxItems", "maxLength", "maxProperties", "maximum"}
	// A default decides nothing here, but says what the upstream does with a value that is left out.
	valueKeywords = []string{
		"$anchor", "$dynamicAnchor", "$dynamicRef", "$id", "$ref", "const", "default",
		"dependentRequired", "maxContains", "minContains", "multipleOf", "nullable", "pattern", "uniqueItems",
	}

	constraintKeywords = slices.Concat(schemaKeywords, namedSchemaKeywords, setKeywords, lowerBounds, upperBounds, valueKeywords)
)

// selfContainedKeywords refuse some values and change the meaning of no other keyword. So to add one allows nothing more.
var selfContainedKeywords = slices.Concat(setKeywords, lowerBounds, upperBounds, []string{
	"allOf", "anyOf", "const", "dependentRequired", "multipleOf", "not", "oneOf", "pattern", "propertyNames", "uniqueItems",
})

// entanglingKeywords make one part of a schema depend on another. To tighten that part may then loosen the whole.
var entanglingKeywords = []string{"$dynamicRef", "$ref", "nullable", "unevaluatedItems", "unevaluatedProperties"}

func isConstraint(keyword string) bool { return slices.Contains(constraintKeywords, keyword) }

// mapSchemas applies a function to each schema that a keyword's value holds.
func mapSchemas(keyword string, value policy.JSON, change func(policy.JSON) policy.JSON) policy.JSON {
	switch {
	case slices.Contains(namedSchemaKeywords, keyword) && isObject(value):
		members := membersOf(value)
		for name, schema := range members {
			members[name] = change(schema)
		}
		return members.encode()
	case !slices.Contains(schemaKeywords, keyword):
		return value
	case isArray(value):
		items := itemsOf(value)
		for i, schema := range items {
			items[i] = change(schema)
		}
		return encodeArray(items)
	}
	return change(value)
}

// canonicalSchema gives schemas that differ only in their spelling the same one.
func canonicalSchema(schema policy.JSON) policy.JSON { return withSortedSets(canonicalJSON(schema)) }

func withSortedSets(schema policy.JSON) policy.JSON {
	if !isObject(schema) {
		return schema
	}
	members := membersOf(schema)
	for keyword, value := range members {
		if !slices.Contains(setKeywords, keyword) || !isArray(value) {
			members[keyword] = mapSchemas(keyword, value, withSortedSets)
			continue
		}
		items := unique(itemsOf(value))
		slices.Sort(items)
		switch {
		case keyword == "type" && len(items) == 1 && members["nullable"] == "":
			members[keyword] = items[0]
		case keyword == "required" && len(items) == 0:
			delete(members, keyword)
		default:
			members[keyword] = encodeArray(items)
		}
	}
	return members.encode()
}

// constraintsOf returns a canonical schema without its text.
func constraintsOf(schema policy.JSON) policy.JSON {
	if !isObject(schema) {
		return schema
	}
	members := membersOf(schema)
	for keyword, value := range members {
		if isConstraint(keyword) {
			members[keyword] = mapSchemas(keyword, value, constraintsOf)
		} else {
			delete(members, keyword)
		}
	}
	return members.encode()
}

// constraintsWithDraft is constraintsOf for a whole schema. It keeps $schema if a constraint
// stands beside a $ref, since the guard ignores that constraint in the drafts before 2019.
func constraintsWithDraft(schema policy.JSON) policy.JSON {
	constraints := constraintsOf(schema)
	draft := membersOf(schema)["$schema"]
	inEveryDraft := []string{"$defs", "$ref", "default", "definitions"}
	dependsOnDraft := func(members jsonObject) bool {
		return members["$ref"] != "" && !isSubset(keysOf(members), inEveryDraft)
	}
	if draft == "" || !anySchema(constraints, dependsOnDraft) {
		return constraints
	}
	members := membersOf(constraints)
	members["$schema"] = draft
	return members.encode()
}

// anySchema reports whether the schema, or one inside it, matches.
func anySchema(schema policy.JSON, matches func(members jsonObject) bool) bool {
	members := membersOf(schema)
	found := matches(members)
	for keyword, value := range members {
		mapSchemas(keyword, value, func(inner policy.JSON) policy.JSON {
			found = found || anySchema(inner, matches)
			return inner
		})
	}
	return found
}

// isEntangled reports whether the parts of a schema cannot be compared one by one.
func isEntangled(schema policy.JSON) bool {
	// The guard runs only so many patterns of one schema. Past this number, a further one may switch another off.
	const maxPatterns = 40
	patterns := 0
	return anySchema(schema, func(members jsonObject) bool {
		patterns += len(membersOf(members["patternProperties"]))
		if members["pattern"] != "" {
			patterns++
		}
		// The guard may drop a oneOf that it cannot check, if an anyOf stands beside it.
		hasTwoUnions := members["anyOf"] != "" && members["oneOf"] != ""
		return hasTwoUnions || patterns > maxPatterns || overlap(keysOf(members), entanglingKeywords)
	})
}

// plainReference matches a $ref that leads only through keywords that hold schemas.
var plainReference = regexp.MustCompile(
	`^#(/(\$defs|definitions|properties)/[^/%]+|/(allOf|anyOf|oneOf)/\d+|/(additionalProperties|items|not))*$`)

// mayReferToText reports whether a $ref may lead into a keyword that otherwise counts as text.
func mayReferToText(schema policy.JSON) bool {
	return anySchema(schema, func(members jsonObject) bool {
		target, isReference := stringOf(members["$ref"])
		return isReference && !plainReference.MatchString(target)
	})
}
