package diff

import (
	"slices"
	"sync"

	"github.com/fencegen/fencegen/dsl/internal/locked"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// lockedTool is one version of an upstream's tool, prepared for the comparison of its parameters.
type lockedTool struct {
	*policy.Tool
	// schema is the locked input schema, in canonical form and without its text.
	schema policy.JSON
	// comparedParams are the tool's own, until compareNarrowedTypes changes them. params has the same by name.
	comparedParams []policy.Param
	params         map[string]*policy.Param
	fixed          jsonObject
	lockedParams   func() []locked.Param
}

func newLockedTool(tool *policy.Tool) lockedTool {
	t := lockedTool{
		Tool:           tool,
		schema:         canonicalSchema(tool.Upstream.Tool.InputSchema),
		comparedParams: slices.Clone(tool.Params),
		fixed:          jsonObject{},
		lockedParams:   sync.OnceValue(func() []locked.Param { return locked.Params(tool.Upstream.Tool) }),
	}
	t.params = byName(t.comparedParams)
	if !mayReferToText(t.schema) {
		t.schema = constraintsWithDraft(t.schema)
	}
	for _, constant := range tool.Upstream.Fixed {
		t.fixed[constant.Name] = constant.Value
	}
	return t
}

func (t lockedTool) omits(name string) bool { return slices.Contains(t.Upstream.Omitted, name) }

// accepts reports whether a call could give the value for a top-level parameter, as far as that parameter decides.
func (t lockedTool) accepts(name string, value policy.JSON) bool {
	param := t.params[name]
	return param != nil && param.Check(value) == nil && t.lockedParam(name).Accepts(value) == nil
}

// lockedParam returns a top-level parameter as the lock has it.
func (t lockedTool) lockedParam(name string) locked.Param {
	for _, param := range t.lockedParams() {
		if param.Name == name {
			return param
		}
	}
	return locked.Param{}
}

// hasIndependentParams reports whether one parameter's presence or value has no bearing on what the others may be.
func (t lockedTool) hasIndependentParams() bool {
	plain := []string{"$defs", "$id", "additionalProperties", "definitions", "properties", "required", "type"}
	return isSubset(keysOf(membersOf(t.schema)), plain)
}

// takesAnyString reports whether nothing but its type limits a top-level string, or each string of a list.
func (t lockedTool) takesAnyString(param *policy.Param) bool {
	schema := membersOf(membersOf(membersOf(t.schema)["properties"])[param.Name])
	if param.List {
		if !isSubset(keysOf(schema), []string{"default", "items", "maxItems", "minItems", "type"}) {
			return false
		}
		schema = membersOf(schema["items"])
	}
	isPlain := schema["type"] != "" && isSubset(keysOf(schema), []string{"default", "type"})
	return isPlain && t.hasIndependentParams() && !isConstrained(sample.Slot{Param: param})
}
