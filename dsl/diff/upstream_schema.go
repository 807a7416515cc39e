package diff

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compareLockedSchemas compares the constraints that the lock puts on a call, besides the policy's own.
func (c *comparison) compareLockedSchemas(old, now lockedTool) {
	if old.schema == now.schema {
		return
	}
	if isEntangled(old.schema) || isEntangled(now.schema) {
		text := Text{Old: layOut(old.schema), New: layOut(now.schema)}
		c.addAt(Wider, c.now.lockPosition(now.Tool, inputSchemaKey), text,
			"the input schema of tool %s may take more: its constraints change, and its parts depend on each other", now.Name)
		return
	}
	var schemas schemaComparison
	schemas.compare(nil, old.schema, now.schema, &fieldLists{
		old:      old.comparedParams,
		now:      now.Params,
		oldFixed: keysOf(old.fixed),
		newFixed: keysOf(now.fixed),
	})
	for _, change := range schemas.changes {
		c.addSchemaChange(change, old, now)
	}
}

func (c *comparison) addSchemaChange(change schemaChange, old, now lockedTool) {
	at := c.now.lockPosition(now.Tool, slices.Concat(schemaPath{inputSchemaKey}, change.path)...)
	ref, keyword := change.path.split(now.Tool)
	if len(ref.path) == 0 {
		c.addAt(change.kind, at, Text{}, "tool %s %s", now.Name, change.describe(keyword)).withExample(hint{tool: now.Tool})
		return
	}
	if change.kind == Wider && keyword != "default" && listsOnlyOldValues(old, now.params[ref.path[0]]) {
		return
	}
	c.addAt(change.kind, at, Text{}, "%s %s", ref, change.describe(keyword)).withExample(ref.given(change.guesses()...), ref.given())
}

// listsOnlyOldValues reports whether the policy's enum keeps a parameter to values that it took before, whatever the lock now says.
func listsOnlyOldValues(old lockedTool, now *policy.Param) bool {
	if now == nil || now.List || len(now.Enum) == 0 || now.Type == policy.TypePath {
		return false
	}
	return !slices.ContainsFunc(now.Enum, func(value policy.JSON) bool { return !old.accepts(now.Name, value) })
}

// split returns the parameter that a path leads into, and names the rest of the path.
func (p schemaPath) split(tool *policy.Tool) (ref paramRef, rest string) {
	ref = paramRef{tool: tool}
	for {
		switch {
		case len(p) >= 2 && p[0] == "properties":
			ref = ref.field(p[1])
			p = p[2:]
		case len(p) >= 3 && p[0] == "items" && p[1] == "properties":
			p = p[1:]
		case len(p) == 0:
			return ref, "schema"
		default:
			return ref, dotted(p)
		}
	}
}
