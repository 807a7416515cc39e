package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// remoteTool is a tool of an upstream that is reached over HTTP.
func remoteTool(schema string, params ...Param) *Tool {
	definition := Definition{Name: "there", InputSchema: JSON(schema)}
	return &Tool{Name: "t", Kind: KindUpstream, Upstream: &Upstream{Name: "u", URL: "https://example.invalid", Tool: definition}, Params: params}
}

// toolOfOne has one parameter, "v", of any value that meets the subschema.
func toolOfOne(subschema string) *Tool {
	return remoteTool(`{"type":"object","properties":{"v":`+subschema+`}}`, Param{Name: "v", Type: TypeJSON})
}

// outcome returns what the upstream gets, or the cause of the refusal.
func outcome(t *testing.T, tool *Tool, raw string) string {
	t.Helper()
	arguments, refusal := tool.ParseArguments([]byte(raw))
	if refusal == nil {
		return string(tool.Upstream.Encode(arguments, func(path *Value) string { return "/work/" + path.Text }))
	}
	if refusal.Reason != ReasonArgument {
		t.Errorf("%.80s: %v", raw, refusal)
	}
	return refusal.Cause
}

func checkOutcomes(t *testing.T, tool *Tool, wants map[string]string) {
	t.Helper()
	for raw, want := range wants {
		if got := outcome(t, tool, raw); got != want {
			t.Errorf("%.100s:\n got %.400s\nwant %.400s", raw, got, want)
		}
	}
}

func issueTool() *Tool {
	tool := remoteTool(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":["owner","title"],"properties":{
		"owner":{"type":"string"}, "force":{"type":"boolean"},
		"title":{"type":"string","minLength":2,"maxLength":10},
		"count":{"type":"number","minimum":1},
		"files":{"type":"array","items":{"type":"string"},"maxItems":2},
		"edits":{"type":"array","items":{"type":"object","properties":{"old":{"type":"string","pattern":"^a"}}}},
		"extra":{"anyOf":[{"type":"object"},{"type":"null"}]}}}`,
		Param{Name: "count", Type: TypeNumber, Optional: true, Max: "9007199254740993"},
		Param{Name: "edits", Type: TypeObject, List: true, Optional: true, Fields: []Param{{Name: "old", Optional: true}}},
		Param{Name: "extra", Type: TypeJSON, Optional: true},
		Param{Name: "files", Type: TypePath, List: true, Optional: true},
		Param{Name: "title"})
	tool.Upstream.Fixed = []Constant{{Name: "owner", Value: `"acme"`}}
	tool.Upstream.Omitted = []string{"force"}
	return tool
}

func TestUpstreamGetsTheCheckedValues(t *testing.T) {
	const others = " is not a parameter; the parameters are count, edits, extra, files, title"
	checkOutcomes(t, issueTool(), map[string]string{
		"{ \"t\\u0069tle\" :\n\"\\u0061<\\n\" }":            `{"owner":"acme","title":"a<\n"}`,
		`{"title":"ab","count":null,"extra":null}`:          `{"extra":null,"owner":"acme","title":"ab"}`,
		`{"title":"ab","files":["x","y"],"edits":[]}`:       `{"edits":[],"files":["/work/x","/work/y"],"owner":"acme","title":"ab"}`,
		`{"title":"ab","edits":[{"old":"a"},{"old":null}]}`: `{"edits":[{"old":"a"},{}],"owner":"acme","title":"ab"}`,
		`{"title":"ab","extra":{"b":[1.0, true],"a":{}}}`:   `{"extra":{"a":{},"b":[1,true]},"owner":"acme","title":"ab"}`,
		`{"title":"ab","count":9007199254740993}`:           `{"count":9007199254740993,"owner":"acme","title":"ab"}`,

		`{"title":"ab","count":9007199254740994}`:           `"count" must be at most 9007199254740993`,
		`{"title":"ab","owner":"acme"}`:                     `"owner"` + others,
		`{"title":"ab","force":true}`:                       `"force"` + others,
		`{"title":"ab","other":true}`:                       `"other"` + others,
		`{"title":"a"}`:                                     `"title" must have at least 2 characters`,
		`{"title":"` + strings.Repeat("x", 5000) + `"}`:     `"title" must have at most 10 characters`,
		`{"title":"ab","count":0.5}`:                        `"count" must be at least 1`,
		`{"title":"ab","files":["x","y","z"]}`:              `"files" must have at most 2 items`,
		`{"title":"ab","edits":[{"old":"a"},{"old":"b"}]}`:  `"edits[1].old" must match the pattern "^a"`,
		`{"title":"ab","extra":3}`:                          `"extra" must have the type "object"`,
		`{"title":"ab","extra":{"a":[{"k":1,"\u006b":2}]}}`: `"extra" has the key "k" twice`,
		`{"title":"ab","extra":null,"extra":null}`:          `"extra" is given twice`,
	})
	_, refusal := issueTool().ParseArguments([]byte(`{"title":"ab","edits":[{"old":"b"}]}`))
	if refusal == nil || refusal.Rule != "tool.t.param.edits" {
		t.Errorf("got %#v", refusal)
	}
}

func TestUpstreamNumbersAreNeverRoundedIfWhole(t *testing.T) {
	for sent, want := range map[string]string{
		"9007199254740993":      "9007199254740993",
		"-9007199254740993.000": "-9007199254740993",
		"9.007199254740993e15":  "9007199254740993",
		"18446744073709551615":  "18446744073709551615",
		"1E30":                  "1e+30",
		"-0":                    "0",
		"120e-1":                "12",
		"18446744073709551617":  "",
		"1e309":                 "",
		"1e99999999999999":      "",
	} {
		for _, kind := range []Type{TypeInteger, TypeNumber, TypeJSON} {
			result := `{"v":` + want + `}`
			if want == "" {
				result = `"v" must not have a number that is too large to be checked and passed on exactly`
			}
			tool := remoteTool(`{"type":"object","properties":{"v":{"type":"integer"}}}`, Param{Name: "v", Type: kind})
			checkOutcomes(t, tool, map[string]string{`{"v":` + sent + `}`: result})
		}
	}
	checkOutcomes(t, remoteTool(`{"type":"object"}`, Param{Name: "v", Type: TypeNumber, Enum: []JSON{"0.10", "9007199254740993"}}), map[string]string{
		`{"v":1e-1}`:             `{"v":0.1}`,
		`{"v":9007199254740993}`: `{"v":9007199254740993}`,
		`{"v":9007199254740992}`: `"v" must be one of 0.10, 9007199254740993`,
	})
	checkOutcomes(t, remoteTool(`{"type":"object"}`, Param{Name: "v", Type: TypeInteger}), map[string]string{
		`{"v":1.5}`: `"v" must be an integer, not the number 1.5`,
	})
}

func TestAnyValueIsBounded(t *testing.T) {
	list := func(item string, count int) string { return "[" + item + strings.Repeat(","+item, count-1) + "]" }
	nested := func(depth int) string { return `{"v":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `}` }
	large := `{"v":` + list(list("1", 9_999), 24) + `}`
	checkOutcomes(t, toolOfOne(`{}`), map[string]string{
		nested(99):                        nested(99),
		nested(100):                       "the arguments must be one valid JSON value",
		large:                             large,
		`{"v":` + list("1", 10_001) + `}`: `"v" must have at most 10000 items in an array`,
		`{"v":` + list(list("1", 9_999), 26) + `}`: "the arguments must have at most 250000 values in all",
	})
}

func TestPolicyConstraintsBindAnyValue(t *testing.T) {
	for _, c := range []struct {
		param          Param
		valid, invalid JSON
	}{
		{param: Param{Enum: []JSON{`{"b":1.0,"a":null}`}}, valid: `{"a":null,"b":1}`, invalid: `{"b":1}`},
		{param: Param{Max: "5"}, valid: `5`, invalid: `6`},
		{param: Param{Max: "5"}, valid: `5`, invalid: `"1"`},
		{param: Param{Pattern: "a*"}, valid: `"aa"`, invalid: `"b"`},
		{param: Param{NotPattern: "b"}, valid: `"a"`, invalid: `["b"]`},
	} {
		c.param.Type = TypeJSON
		if c.param.Check(c.valid) != nil || c.param.Check(c.invalid) == nil {
			t.Errorf("%+v", c)
		}
	}
}

func TestRefusalRevealsNoFixedValue(t *testing.T) {
	for schema, want := range map[string]string{
		`"properties":{"key":{"const":"hunter3"},"v":{}}`:                                                  "a value that the policy fixes does not match the input schema",
		`"properties":{"key":{},"v":{}},"not":{"properties":{"key":{"const":"hunter2"}}}`:                  "the arguments must match the schema",
		`"properties":{"key":{},"v":{}},"enum":[{"key":"hunter2","v":2}]`:                                  "the arguments must match the schema",
		`"properties":{"key":{},"v":{}},"if":{"required":["v"]},"then":{"properties":{"key":{"enum":[]}}}`: "the arguments must match the schema",
	} {
		tool := remoteTool(`{"type":"object",`+schema+`}`, Param{Name: "v", Type: TypeJSON})
		tool.Upstream.Fixed = []Constant{{Name: "key", Value: `"hunter2"`}}
		checkOutcomes(t, tool, map[string]string{`{"v":1}`: want})
	}
}

func TestChildsArgumentsAreNotInItsArgv(t *testing.T) {
	tool := remoteTool(`{"type":"object"}`, Param{Name: "v"})
	tool.Upstream.URL = ""
	tool.Exec = &Exec{Program: "node", Args: []Arg{{Words: []Word{{{Text: "-e"}}, {}}}}}
	checkOutcomes(t, tool, map[string]string{`{"v":"-x\u0000"}`: `{"v":"-x\u0000"}`})
}

func TestUnusableDefinitionRefusesEveryCall(t *testing.T) {
	for schema, want := range map[string]string{
		``:                                       "the input schema is not valid JSON",
		`{"type":"object","$ref":"#"}`:           "the input schema has a $ref that leads back to itself without going into the value",
		`{"type":"object","properties":{"":{}}}`: "the input schema has a parameter with no name",
	} {
		tool := remoteTool(schema)
		checkOutcomes(t, tool, map[string]string{`{}`: want})
		if err := tool.Upstream.Tool.Check(); fmt.Sprint(err) != want {
			t.Errorf("%s: %v", schema, err)
		}
	}
	tool := remoteTool(`{"type":"object"}`)
	tool.Upstream.Fixed = []Constant{{Name: "key", Value: `{"a":1,"a":2}`}}
	checkOutcomes(t, tool, map[string]string{`{}`: "a value that the policy fixes cannot be sent"})
}

// The upstream gets what an ordinary decoder reads in the call, with the fixed value, and that passes again unchanged.
func FuzzUpstreamArguments(f *testing.F) {
	f.Add(`{"title":"a\u00e9","count":9007199254740993,"extra":{"b":[1.50,null,{"\ud83d\ude00":-0}],"a":"\u2028"}}`)
	f.Add(`{"title":"ab","files":["x"],"edits":[{"old":"a"}],"extra":null}`)
	f.Add(`{"title":"ab","owner":"x","extra":{"a":1e400,"a":2}}`)
	tool := issueTool()
	unfixed := issueTool()
	unfixed.Upstream.Fixed = nil
	unfixed.Params = append(unfixed.Params, Param{Name: "owner"})
	asSent := func(path *Value) string { return path.Text }
	f.Fuzz(func(t *testing.T, raw string) {
		arguments, refusal := tool.ParseArguments([]byte(raw))
		if refusal != nil {
			return
		}
		sent := tool.Upstream.Encode(arguments, asSent)
		type call struct {
			Owner, Title string
			Force        *bool
			Count        float64
			Files        []string
			Edits        []struct{ Old string }
			Extra        map[string]any
		}
		var got, want call
		if err := json.Unmarshal([]byte(raw), &want); err != nil || want.Owner != "" || want.Force != nil {
			t.Fatalf("admitted %+v, %v", want, err)
		}
		want.Owner = "acme"
		if err := json.Unmarshal(sent, &got); err != nil || !reflect.DeepEqual(got, want) || bytes.ContainsRune(sent, '\n') {
			t.Fatalf("sent %s, want %+v, %v", sent, want, err)
		}
		again, refusal := unfixed.ParseArguments(sent)
		if refusal != nil || !bytes.Equal(unfixed.Upstream.Encode(again, asSent), sent) {
			t.Fatalf("%s does not pass unchanged: %v", sent, refusal)
		}
	})
}

func BenchmarkUpstreamArguments(b *testing.B) {
	tool := remoteTool(`{"type":"object","properties":{"message":{"type":"string"}},"required":["message"]}`, Param{Name: "message"})
	for _, size := range []Size{5, 64 * KiB} {
		raw := []byte(`{"message":"` + strings.Repeat("x", int(size)) + `"}`)
		b.Run(size.String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				arguments, refusal := tool.ParseArguments(raw)
				if refusal != nil {
					b.Fatal(refusal)
				}
				tool.Upstream.Encode(arguments, nil)
			}
		})
	}
}
