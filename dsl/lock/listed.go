package lock

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// listedFields are the keys of a listed tool that the lock keeps. Others, such as icons, are left out.
var listedFields = []field{
	{key: "annotations", kind: kindObject},
	{key: "description", kind: kindString},
	{key: "inputSchema", kind: kindObject, required: true},
	{key: "name", kind: kindString, required: true},
	{key: "outputSchema", kind: kindObject},
	{key: "title", kind: kindString},
}

// ToolFrom returns what the lock keeps of one entry of a server's tools/list.
func ToolFrom(listed json.RawMessage) (Tool, error) {
	if policy.Size(len(listed)) > MaxSize {
		return Tool{}, fmt.Errorf("it is larger than %s", MaxSize)
	}
	parsed, syntaxErr := parse(listed, policy.MaxNesting)
	if syntaxErr != nil {
		return Tool{}, errors.New(syntaxErr.Problem)
	}
	kept := newObject()
	for _, field := range listedFields {
		// Some servers write null for what they leave out.
		if member := parsed.members[field.key]; member != nil && member.kind != kindNull {
			kept.members[field.key] = member
		}
	}
	if err := checkFields(kept, listedFields); err != nil {
		return Tool{}, err
	}
	annotations := cmp.Or(kept.members["annotations"], newObject())
	tool := Tool{
		Definition: policy.Definition{
			Name:        kept.stringAt("name"),
			Title:       cmp.Or(kept.stringAt("title"), annotations.stringAt("title")),
			Description: kept.stringAt("description"),
			InputSchema: schemaFrom(kept.members["inputSchema"]),
		},
		Hints: claimsIn(annotations),
	}
	if schema := kept.members["outputSchema"]; schema != nil {
		tool.OutputSchema = schemaFrom(schema)
	}
	return tool, nil
}

// schemaFrom drops "$schema" from a schema that means the same in every draft of JSON Schema.
func schemaFrom(schema *value) policy.JSON {
	if !dependsOnDraft(schema) {
		delete(schema.members, "$schema")
	}
	return compact(schema)
}

// draftKeywords are the keywords that some drafts lack, or read in another way.
var draftKeywords = []string{
	"$anchor", "$dynamicAnchor", "$dynamicRef", "$id", "$recursiveAnchor", "$recursiveRef", "$ref",
	"additionalItems", "dependencies", "dependentRequired", "dependentSchemas", "maxContains", "minContains",
	"prefixItems", "unevaluatedItems", "unevaluatedProperties",
}

// dependsOnDraft reports whether the meaning of a schema may depend on its draft.
// It takes every key for a keyword, which at worst keeps a "$schema" that is not needed.
func dependsOnDraft(v *value) bool {
	for key, member := range v.members {
		isTuple := key == "items" && member.kind == kindList
		isDraft4Bound := strings.HasPrefix(key, "exclusiveM") && member.kind == kindBool
		if isTuple || isDraft4Bound || slices.Contains(draftKeywords, key) || dependsOnDraft(member) {
			return true
		}
	}
	return slices.ContainsFunc(v.items, dependsOnDraft)
}

// Changes names the parts in which another version of the tool differs from this one:
// "title", "description", "input schema", "output schema" and "hints".
func (t *Tool) Changes(other *Tool) []string {
	var parts []string
	if t.Title != other.Title {
		parts = append(parts, "title")
	}
	if t.Description != other.Description {
		parts = append(parts, "description")
	}
	if !SameSchema(t.InputSchema, other.InputSchema) {
		parts = append(parts, "input schema")
	}
	if !SameSchema(t.OutputSchema, other.OutputSchema) {
		parts = append(parts, "output schema")
	}
	if t.Hints != other.Hints {
		parts = append(parts, "hints")
	}
	return parts
}

// SameSchema reports whether two schemas differ at most in the order of keys, in "$schema" and in a top-level
// "additionalProperties". One version of a server varies in those with the libraries that are installed beside it.
func SameSchema(a, b policy.JSON) bool {
	return a == b || comparedPart(a) == comparedPart(b)
}

func comparedPart(schema policy.JSON) policy.JSON {
	parsed, err := parse([]byte(schema), policy.MaxNesting)
	if err != nil {
		return schema
	}
	delete(parsed.members, "$schema")
	delete(parsed.members, "additionalProperties")
	return compact(parsed)
}
