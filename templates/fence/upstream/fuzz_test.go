package upstream

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

type rawMembers = map[string]json.RawMessage

// ownMember matches the members of a result that an upstream may not pass on as its own.
var ownMember = regexp.MustCompile(`(?i)^(content|structuredContent|isError|_meta|resultType|inputRequests|requestState)$`)

// decodedResult splits a result with encoding/json. It reports false for one that is malformed.
func decodedResult(members rawMembers) (guard.Result, bool) {
	maps.DeleteFunc(members, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	relayed := &guard.Relayed{Structured: members["structuredContent"], Others: members}
	result := guard.Result{Relayed: relayed}
	var blocks []json.RawMessage
	if !decodeOptional(members["content"], &blocks) || !decodeOptional(members["isError"], &result.IsError) || !decodeOptional(members["_meta"], &relayed.Meta) {
		return guard.Result{}, false
	}
	for _, raw := range blocks {
		block := guard.Block{Type: stringIn(raw, "type"), JSON: raw}
		if block.Type == "" {
			return guard.Result{}, false
		}
		relayed.Blocks = append(relayed.Blocks, block)
	}
	maps.DeleteFunc(relayed.Meta, func(key string, _ json.RawMessage) bool { return strings.HasPrefix(key, "io.modelcontextprotocol/") })
	maps.DeleteFunc(relayed.Others, func(name string, _ json.RawMessage) bool { return ownMember.MatchString(name) })
	return result, true
}

func decodeOptional[T any](raw json.RawMessage, into *T) bool {
	return raw == nil || json.Unmarshal(raw, into) == nil
}

// stringIn returns "" unless the value is an object whose member of that name is a string.
func stringIn(object json.RawMessage, name string) string {
	var members rawMembers
	var text string
	if !decodeOptional(object, &members) || !decodeOptional(members[name], &text) {
		return ""
	}
	return text
}

// FuzzResult requires that a result is split as encoding/json splits it, and that its text fits the limit once it is cut.
func FuzzResult(f *testing.F) {
	const limit = 200
	for _, members := range []string{
		contentOf(textOf("a\n"), imageOf(8)) + `,"structuredContent":{"a":[1,{}]},"isError":false`,
		`"_meta":{"io.modelcontextprotocol/x":1,"a":null},"other":[{"]":"}"}],"RequestState":"s","inputRequest\u017f":{}`,
		contentOf(textOf("short"), textOf(strings.Repeat("é", limit))) + `,"isError":true`,
		contentOf(`{"typ\u0065":"text","text":"`+strings.Repeat(`\ud83d`, limit)+`"}`, `{"type":"resource","resource":{"blob":"AA"}}`),
		` "content" : null , "isError" : 1`,
		contentOf(`{"type":"text","type":1}`, `[]`),
	} {
		f.Add([]byte("{" + members + "}"))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		// The client passes on only an object in valid UTF-8.
		var members rawMembers
		if !utf8.Valid(raw) || json.Unmarshal(raw, &members) != nil || members == nil || len(raw) > maxParts {
			return
		}
		got, err := parseResult(raw)
		// JSON does not say which of two equal keys counts, and toolschema refuses them.
		if _, ambiguity := toolschema.Decode(string(raw)); ambiguity == nil {
			want, ok := decodedResult(members)
			diff := cmp.Diff(want.Relayed, got.Relayed, cmpopts.EquateEmpty())
			if ok != (err == nil) || got.IsError != want.IsError || diff != "" {
				t.Fatalf("got isError %t and the error %v\n%s", got.IsError, err, diff)
			}
		}
		if err != nil {
			return
		}
		size := 0
		for _, block := range cut(got, limit, true).Relayed.Blocks {
			if !json.Valid(block.JSON) || !utf8.Valid(block.JSON) {
				t.Fatalf("a block is %q", block.JSON)
			}
			if block.Type == "text" {
				size += len(stringIn(block.JSON, "text"))
			}
		}
		if size > limit {
			t.Errorf("%d bytes of text are passed on", size)
		}
	})
}
