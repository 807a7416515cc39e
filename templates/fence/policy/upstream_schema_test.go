package policy

import (
	"strings"
	"testing"
)

func compact(text string) string { return strings.NewReplacer("\n", "", "\t", "").Replace(text) }

func TestListingHidesFixedAndOmittedParameters(t *testing.T) {
	want := compact(`{"type":"object","properties":{
		"title":{"type":"string","minLength":2,"maxLength":10},
		"count":{"type":"number","minimum":1,"maximum":9007199254740993},
		"files":{"type":"array","maxItems":2,"items":{"type":"string"}},
		"edits":{"type":"array","items":{"type":"object","properties":{"old":{"type":"string","pattern":"^a"}},"additionalProperties":false}},
		"extra":{"anyOf":[{"type":"object","properties":{}},{"type":"null"}]}},
		"required":["title"],"additionalProperties":false}`)
	if got := string(issueTool().InputSchema()); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestListingOfOneParameter(t *testing.T) {
	anyValue := Param{Type: TypeJSON, Optional: true}
	for name, c := range map[string]struct {
		locked string
		param  Param
		want   string
	}{
		"the policy's constraints": {
			locked: `{"type":"string","description":"Theirs","enum":["a","b"],"maxLength":9,"default":"b","examples":["b"],"x-mcp-header":"V"}`,
			param:  Param{Description: "Ours", Enum: []JSON{`"a"`}, MaxLength: 3, Default: `"a"`},
			want:   `{"type":"string","description":"Ours","enum":["a"],"maxLength":3,"default":"a"}`,
		},
		"tighter locked bounds": {
			locked: `{"type":"integer","minimum":5,"maximum":9007199254740993,"default":5}`,
			param:  Param{Type: TypeNumber, Optional: true, Min: "1", Max: "9007199254740994"},
			want:   `{"type":"integer","minimum":5,"maximum":9007199254740993,"default":5}`,
		},
		"both patterns": {
			locked: `{"type":"string","pattern":"^(?!x)"}`,
			param:  Param{Pattern: "[a-z]+"},
			want:   `{"type":"string","pattern":"^(?:[a-z]+)$","allOf":[{"pattern":"^(?!x)"}]}`,
		},
		"a pattern that JavaScript lacks": {locked: `{"type":"string","pattern":"(?i)a"}`, want: `{"type":"string"}`},
		"a list of types": {
			locked: `{"type":["null","array"],"items":{"type":"string"},"description":"D"}`,
			param:  anyValue,
			want:   `{"description":"D","anyOf":[{"type":"null"},{"type":"array","items":{"type":"string"}}]}`,
		},
		"a narrowed nullable list": {
			locked: `{"type":["null","array"],"items":{"type":"string"},"default":null}`,
			param:  Param{Type: TypePath, List: true, Optional: true},
			want:   `{"type":"array","items":{"type":"string"}}`,
		},
		"an array of anything": {locked: `{"type":"array"}`, param: anyValue, want: `{"type":"array","items":{}}`},
		"a tuple": {
			locked: `{"type":"array","items":[{"type":"string"}],"additionalItems":false}`,
			param:  anyValue,
			want:   `{"type":"array","prefixItems":[{"type":"string"}],"maxItems":1,"items":{}}`,
		},
		"narrowed fields behind a reference": {
			locked: `{"$ref":"#/properties/v/$defs/a","description":"D","$defs":{"a":{"type":"object","properties":{"n":{"type":"number"},"o":{}}}}}`,
			param:  Param{Type: TypeObject, Fields: []Param{{Name: "n", Type: TypeInteger, Max: "3"}}},
			want:   `{"description":"D","type":"object","properties":{"n":{"type":"integer","maximum":3}},"required":["n"],"additionalProperties":false}`,
		},
	} {
		c.param.Name = "v"
		listed := string(remoteTool(`{"type":"object","properties":{"v":`+c.locked+`}}`, c.param).InputSchema())
		if !strings.HasPrefix(listed, `{"type":"object","properties":{"v":`+c.want+`},`) {
			t.Errorf("%s:\n got %s\nwant %s", name, listed, c.want)
		}
	}
}

func TestListedReferencesResolve(t *testing.T) {
	tool := remoteTool(`{"type":"object","oneOf":[{"required":["copy"]},{"required":["tree"]}],
		"properties":{
			"hidden":{"type":["string","number"]},
			"copy":{"$ref":"#/properties/hidden"},
			"tree":{"$ref":"#/definitions/a~1b"}},
		"definitions":{"unused":{},"a/b":{"type":"array","items":{"$ref":"#/definitions/a~1b"}}}}`,
		Param{Name: "copy", Type: TypeJSON, Optional: true}, Param{Name: "tree", Type: TypeJSON, Optional: true})
	want := compact(`{"type":"object","properties":{"copy":{"$ref":"#/$defs/hidden"},"tree":{"$ref":"#/$defs/a_b"}},"additionalProperties":false,
		"$defs":{"hidden":{"anyOf":[{"type":"string"},{"type":"number"}]},"a_b":{"type":"array","items":{"$ref":"#/$defs/a_b"}}}}`)
	if got := string(tool.InputSchema()); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	checkOutcomes(t, tool, map[string]string{`{}`: "the arguments must have exactly one of the forms that the schema allows"})
}

func TestOutputSchemaMeansTheSameInEveryDraft(t *testing.T) {
	const draft7 = `{"$schema":"http://json-schema.org/draft-07/schema#","$id":"urn:shared","type":"object","properties":{"v":`
	for locked, want := range map[string]string{
		`{"type":["integer","null"],"maximum":9007199254740993}`:          `{"type":["integer","null"],"maximum":9007199254740993}`,
		`{"type":"array","items":[{}],"additionalItems":false}`:           `{"type":"array"}`,
		`{"oneOf":[{"pattern":"(?i)a"},{"pattern":"b"}]}`:                 `{"anyOf":[{},{"pattern":"b"}]}`,
		`{"type":"object","additionalProperties":false,"required":["a"]}`: `{"type":"object","additionalProperties":false,"required":["a"]}`,
	} {
		tool := remoteTool(`{"type":"object"}`)
		tool.Upstream.Tool.OutputSchema = JSON(draft7 + locked + `}}`)
		if got := string(tool.OutputSchema()); got != `{"type":"object","properties":{"v":`+want+`}}` {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	for _, unusable := range []JSON{``, `{"type":"array"}`, draft7 + `{"$ref":"other.json"}}}`} {
		tool := remoteTool(`{"type":"object"}`)
		tool.Upstream.Tool.OutputSchema = unusable
		if got := tool.OutputSchema(); got != nil {
			t.Errorf("%s is listed as %s", unusable, got)
		}
	}
}

func TestTextComesFromTheLockUnlessOverridden(t *testing.T) {
	tool := remoteTool(`{"type":"object"}`)
	tool.Upstream.Tool.Title = "Their title"
	tool.Upstream.Tool.Description = "Their text"
	p := &Policy{}
	grant := Grant{Mode: &Mode{}}
	if tool.Heading() != "Their title" || tool.Summary() != "Their text" || p.Summary(tool, grant) != "Their text" {
		t.Errorf("got %q, %q", tool.Heading(), tool.Summary())
	}
	tool.Upstream.Tool.Description = deleteForGood
	if got := p.Summary(tool, grant); got != deleteForGood {
		t.Errorf("an upstream is said to keep history: %q", got)
	}
	tool.Title = "Our title"
	tool.Description = "Our text"
	if tool.Heading() != "Our title" || tool.Summary() != "Our text" || p.Summary(tool, grant) != "Our text" {
		t.Errorf("got %q, %q", tool.Heading(), tool.Summary())
	}
}
