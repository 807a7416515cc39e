package diff

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// schemaTexts compares the text in the input or the output schema of a tool.
type schemaTexts struct {
	comparison *comparison
	tool       *policy.Tool
	// key is the schema's key in the lock.
	key string
	// wereHidden has the parameters that the old policy fixed or omitted.
	wereHidden []string
}

func (s schemaTexts) compareWhole(old, now policy.JSON) {
	if !isObject(old) || !isObject(now) {
		s.show(nil, Text{Old: layOut(old), New: layOut(now)})
		return
	}
	s.compare(nil, old, now)
}

func (s schemaTexts) compare(path schemaPath, old, now policy.JSON) {
	if old == now {
		return
	}
	if !isObject(old) || !isObject(now) {
		s.compareConstraint(path, old, now)
		return
	}
	before := membersOf(old)
	after := membersOf(now)
	for _, keyword := range keysOf(before, after) {
		at := path.then(keyword)
		was := before[keyword]
		is := after[keyword]
		switch {
		case was == is, len(path) == 0 && keyword == "$schema" && isDraft(is):
		case len(path) == 0 && keyword == "additionalProperties" && !isObject(is):
		case !isConstraint(keyword):
			s.show(at, textOf(was, is))
		case slices.Contains(namedSchemaKeywords, keyword):
			s.compareNamed(at, membersOf(was), membersOf(is))
		case keyword == "required" && s.key == inputSchemaKey && isSubset(stringsIn(is), keysOf(membersOf(after["properties"]))):
			// It repeats the names of properties, which are compared on their own.
		case !slices.Contains(schemaKeywords, keyword):
			s.compareConstraint(at, was, is)
		case isArray(was) && isArray(is):
			s.compareLists(at, was, is)
		default:
			s.compare(at, was, is)
		}
	}
}

var draftURL = regexp.MustCompile(`^https?://json-schema\.org/draft[-/][0-9-]+/schema#?$`)

// isDraft reports whether a $schema is absent, or only names a draft of JSON Schema.
func isDraft(value policy.JSON) bool {
	text, _ := stringOf(value)
	return value == "" || draftURL.MatchString(text)
}

func (s schemaTexts) compareNamed(path schemaPath, old, now jsonObject) {
	for _, name := range keysOf(old, now) {
		switch {
		case old[name] == "" && len(path) == 1 && path[0] == "properties" && slices.Contains(s.wereHidden, name) && isOnlyAType(now[name]):
			// The old policy had this name, and a widening says that the parameter is no longer hidden.
		case old[name] == "":
			// A name is text too, and a summary may be cut.
			s.show(path.then(name), Text{New: string(jsonObject{name: now[name]}.encode())})
		case now[name] != "":
			s.compare(path.then(name), old[name], now[name])
		case s.key == outputSchemaKey:
			s.show(path.then(name), Text{Old: string(jsonObject{name: old[name]}.encode())})
		}
	}
}

func (s schemaTexts) compareLists(path schemaPath, old, now policy.JSON) {
	before := itemsOf(old)
	after := itemsOf(now)
	switch {
	case sameSet(before, after):
	case len(before) != len(after):
		if !isSubset(after, before) || s.key == outputSchemaKey {
			s.show(path, textOf(old, now))
		}
	default:
		for i := range after {
			s.compare(path.then(strconv.Itoa(i)), before[i], after[i])
		}
	}
}

// compareConstraint shows a constraint on the input only if it has new words, as an enum or a pattern can.
// What it allows is judged elsewhere. An output schema allows nothing, so every change of one is wording.
func (s schemaTexts) compareConstraint(path schemaPath, old, now policy.JSON) {
	words := without(stringsIn(now), stringsIn(old))
	if path[len(path)-1] == "type" {
		words = without(words, typeNames)
	}
	if len(words) > 0 || s.key == outputSchemaKey {
		s.show(path, textOf(old, now))
	}
}

var typeNames = []string{"array", "boolean", "integer", "null", "number", "object", "string"}

// isOnlyAType reports whether a schema has no words but those that state its type, or the type of its items.
func isOnlyAType(schema policy.JSON) bool {
	members := membersOf(schema)
	return isObject(schema) && isSubset(keysOf(members), []string{"type", "items"}) && isSubset(stringsIn(members["type"]), typeNames) &&
		(members["items"] == "" || isOnlyAType(members["items"]))
}

// textOf shows strings as they read, and other values as JSON.
func textOf(old, now policy.JSON) Text {
	before, _ := stringOf(old)
	after, _ := stringOf(now)
	if (old == "" || before != "") && (now == "" || after != "") {
		return Text{Old: before, New: after}
	}
	return Text{Old: string(old), New: string(now)}
}

func (s schemaTexts) show(path schemaPath, text Text) {
	c := s.comparison
	at := c.now.lockPosition(s.tool, slices.Concat(schemaPath{s.key}, path)...)
	ref, rest := path.split(s.tool)
	remark := byUpstream
	var subject string
	switch {
	case s.key == outputSchemaKey && len(path) == 0:
		subject = "the output schema of tool " + s.tool.Name
	case s.key == outputSchemaKey && len(ref.path) == 0:
		subject = "the " + rest + " of the result of tool " + s.tool.Name
	case s.key == outputSchemaKey:
		subject = "the " + rest + " of result " + dotted(ref.path) + " of tool " + s.tool.Name
	case len(path) == 0:
		subject = "the input schema of tool " + s.tool.Name
	case len(ref.path) == 0:
		subject = "the " + rest + " of the input schema of tool " + s.tool.Name
	default:
		subject = "the " + rest + " of " + ref.String()
		if rest == "description" && (c.old.hasAttribute(ref.address(), rest) || c.now.hasAttribute(ref.address(), rest)) {
			at = c.now.positionOf(ref.address() + "." + rest)
			if c.now.hasAttribute(ref.address(), rest) {
				remark = ""
			}
		}
	}
	c.addText(at, subject, text, remark)
}

// layOut writes a schema as JSON with a line for each keyword, and for each of its properties and definitions.
func layOut(schema policy.JSON) string {
	members := membersOf(schema)
	if len(members) == 0 {
		return string(schema)
	}
	lines := texts(keysOf(members), func(keyword string) string {
		start := "  " + string(encodeJSON(keyword)) + ": "
		named := membersOf(members[keyword])
		if !slices.Contains(namedSchemaKeywords, keyword) || len(named) == 0 {
			return start + string(members[keyword])
		}
		inner := texts(keysOf(named), func(name string) string { return "    " + string(encodeJSON(name)+": "+named[name]) })
		return start + "{\n" + strings.Join(inner, ",\n") + "\n  }"
	})
	return "{\n" + strings.Join(lines, ",\n") + "\n}"
}
