package lock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Encode returns the text of the file. The order of the entries and of their tools makes no difference to it.
func (f *File) Encode() []byte {
	entries := &value{kind: kindList}
	for _, entry := range slices.SortedFunc(slices.Values(f.Upstreams), compareEntries) {
		entries.items = append(entries.items, encodeUpstream(entry))
	}
	file := newObject()
	file.members["upstreams"] = entries
	file.members["version"] = &value{kind: kindNumber, text: strconv.Itoa(formatVersion)}

	p := printer{forReview: true}
	p.value(file, 0)
	p.out.WriteByte('\n')
	return p.out.Bytes()
}

func compareEntries(a, b Upstream) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.URL, b.URL), slices.Compare(a.Argv, b.Argv))
}

func encodeUpstream(entry Upstream) *value {
	tools := newObject()
	for _, tool := range entry.Tools {
		tools.members[tool.Name] = encodeTool(tool)
	}
	source := newObject()
	if entry.URL != "" {
		source.members["url"] = newString(entry.URL)
	}
	if len(entry.Argv) > 0 {
		source.members["argv"] = newStrings(entry.Argv)
	}
	object := newObject()
	object.members["name"] = newString(entry.Name)
	object.members["protocol"] = newString(entry.Protocol)
	object.members["source"] = source
	object.members["tools"] = tools
	return object
}

func encodeTool(tool Tool) *value {
	object := newObject()
	if tool.Title != "" {
		object.members["title"] = newString(tool.Title)
	}
	if tool.Description != "" {
		object.members["description"] = newStrings(strings.Split(tool.Description, "\n"))
	}
	if tool.Hints != (policy.Claims{}) {
		object.members["hints"] = encodeHints(tool.Hints)
	}
	object.members["inputSchema"] = encodeSchema(tool.InputSchema)
	if tool.OutputSchema != "" {
		object.members["outputSchema"] = encodeSchema(tool.OutputSchema)
	}
	return object
}

func encodeHints(claims policy.Claims) *value {
	object := newObject()
	for _, hint := range hintsOf(&claims) {
		if *hint.claim != policy.Unstated {
			object.members[hint.key] = &value{kind: kindBool, text: strconv.FormatBool(*hint.claim == policy.Yes)}
		}
	}
	return object
}

// encodeSchema writes a schema that is not JSON as a string, which Decode refuses.
func encodeSchema(schema policy.JSON) *value {
	parsed, err := parse([]byte(schema), policy.MaxNesting)
	if err != nil {
		return newString(string(schema))
	}
	return parsed
}
