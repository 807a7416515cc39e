package diff

// This file shows the text that an upstream's tool puts before the model. A server that turns
// hostile changes that text first, so each piece is shown whole, as it was and as it is.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// byUpstream follows the summary of a text that comes from the lock.
const byUpstream = ": the upstream wrote this text, and the model reads it"

// addUpstreamTexts shows all the text of a tool that is new. It does nothing unless an upstream serves the tool.
// listed has the parameters that the report already shows.
func (c *comparison) addUpstreamTexts(tool *policy.Tool, listed []policy.Param) {
	if upstreamOf(tool) == nil {
		return
	}
	none := &policy.Tool{Upstream: &policy.Upstream{}}
	c.compareHeadTexts(none, tool)
	if !onlyRepeats(tool, listed) {
		c.compareInputTexts(none, tool)
	}
	c.compareOutputTexts(none, tool)
}

func (c *comparison) compareUpstreamTexts(old, now *policy.Tool) {
	c.compareHeadTexts(old, now)
	if !sameInput(old, now) {
		c.compareInputTexts(old, now)
	}
	c.compareOutputTexts(old, now)
}

func (c *comparison) compareHeadTexts(old, now *policy.Tool) {
	before := old.Upstream.Tool
	after := now.Upstream.Tool
	c.compareReplaceableText(now, "title", Text{Old: before.Title, New: after.Title}, Text{Old: old.Title, New: now.Title})
	c.compareReplaceableText(now, "description", Text{Old: before.Description, New: after.Description}, Text{Old: old.Description, New: now.Description})
}

func (c *comparison) compareInputTexts(old, now *policy.Tool) {
	input := schemaTexts{comparison: c, tool: now, key: inputSchemaKey, wereHidden: hiddenParams(old)}
	input.compareWhole(openSchema(old), openSchema(now))
	if mayReferToParams(now.Upstream.Tool.InputSchema) {
		input.compareWhole(referredSchema(old), referredSchema(now))
	}
}

func (c *comparison) compareOutputTexts(old, now *policy.Tool) {
	before := old.Upstream.Tool.OutputSchema
	after := now.Upstream.Tool.OutputSchema
	if before != after {
		output := schemaTexts{comparison: c, tool: now, key: outputSchemaKey}
		output.compareWhole(canonicalSchema(before), canonicalSchema(after))
	}
}

// onlyRepeats reports whether a tool's input schema has nothing but the names and the types of the listed parameters.
func onlyRepeats(tool *policy.Tool, listed []policy.Param) bool {
	// A name is text too, and Markdown cuts a long list.
	if len(describeParams(listed)) > maxMessageShown/2 {
		return false
	}
	names := namesOf(listed)
	members := membersOf(openSchema(tool))
	for name, property := range membersOf(members["properties"]) {
		if !slices.Contains(names, name) || !isOnlyAType(property) {
			return false
		}
	}
	for keyword, value := range members {
		switch {
		case keyword == "properties" && isObject(value):
		case keyword == "type" && value == `"object"`:
		case keyword == "required" && isSubset(stringsIn(value), slices.Concat(names, hiddenParams(tool))):
		case keyword == "additionalProperties" && len(stringsIn(value)) == 0:
		case keyword == "$schema" && isDraft(value):
		default:
			return false
		}
	}
	return true
}

// hiddenParams returns the parameters that the policy fixes or omits.
func hiddenParams(tool *policy.Tool) []string {
	names := slices.Clone(tool.Upstream.Omitted)
	for _, constant := range tool.Upstream.Fixed {
		names = append(names, constant.Name)
	}
	return names
}

// compareReplaceableText compares a locked text, which the policy's own replaces if there is one.
func (c *comparison) compareReplaceableText(tool *policy.Tool, attribute string, locked, own Text) {
	subject := "the " + attribute + " of tool " + tool.Name
	inLock := c.now.lockPosition(tool, attribute)
	at := inLock
	if own.Old != own.New {
		at = c.now.positionOf("tool." + tool.Name + "." + attribute)
	}
	read := Text{Old: cmp.Or(own.Old, locked.Old), New: cmp.Or(own.New, locked.New)}
	if own.New == "" {
		c.addText(at, subject, read, byUpstream)
		return
	}
	c.addText(at, subject, read, "")
	c.addText(inLock, "the locked "+attribute+" of tool "+tool.Name+", which the policy replaces,", locked, "")
}

// addText records a text if it differs. The remark is about the new version.
func (c *comparison) addText(at position, subject string, text Text, remark string) {
	switch {
	case text.Old == text.New:
	case text.Old == "":
		c.addAt(Wording, at, text, "%s is new%s", subject, remark)
	case text.New == "":
		c.addAt(Wording, at, text, "%s is removed", subject)
	default:
		c.addAt(Wording, at, text, "%s changes%s", subject, remark)
	}
}

// openSchema returns the locked input schema without the parameters that the policy hides.
func openSchema(tool *policy.Tool) policy.JSON {
	if tool.Upstream.Tool.InputSchema == "" {
		return ""
	}
	members := membersOf(canonicalSchema(tool.Upstream.Tool.InputSchema))
	if isObject(members["properties"]) && !isEntangled(members.encode()) {
		properties := membersOf(members["properties"])
		for _, name := range hiddenParams(tool) {
			delete(properties, name)
		}
		members["properties"] = properties.encode()
	}
	return withDescriptions(members.encode(), tool.Params)
}

// referredSchema returns the input schema as the model reads it through a $ref.
// There a parameter has its locked description, even if the policy replaces that.
func referredSchema(tool *policy.Tool) policy.JSON {
	if locked := tool.Upstream.Tool.InputSchema; mayReferToParams(locked) {
		return canonicalSchema(locked)
	}
	return openSchema(tool)
}

// mayReferToParams reports whether a $ref leads anywhere but into the schema's definitions.
func mayReferToParams(schema policy.JSON) bool {
	return anySchema(schema, func(members jsonObject) bool {
		target, isReference := stringOf(members["$ref"])
		return isReference && !strings.HasPrefix(target, "#/$defs/") && !strings.HasPrefix(target, "#/definitions/")
	})
}

// withDescriptions gives the properties of an object, or of the objects in a list, the descriptions that the policy has for them.
func withDescriptions(schema policy.JSON, params []policy.Param) policy.JSON {
	if !isObject(schema) || len(params) == 0 {
		return schema
	}
	members := membersOf(schema)
	if isObject(members["items"]) {
		members["items"] = withDescriptions(members["items"], params)
		return members.encode()
	}
	properties := membersOf(members["properties"])
	for _, param := range params {
		property := withDescriptions(properties[param.Name], param.Fields)
		if param.Description != "" {
			described := membersOf(property)
			described["description"] = encodeJSON(param.Description)
			property = described.encode()
		}
		if property != "" {
			properties[param.Name] = property
		}
	}
	if len(properties) > 0 {
		members["properties"] = properties.encode()
	}
	return members.encode()
}
