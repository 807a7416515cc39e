package locked

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const definitions = `"$defs":{
	"name":{"type":"string","description":"Inner"},
	"tree":{"type":"object","required":["name"],"properties":{"name":{"$ref":"#/$defs/name"},"parent":{"$ref":"#/$defs/tree"}}}}`

// withOne returns a definition that requires one parameter, "v".
func withOne(subschema string) policy.Definition {
	return policy.Definition{InputSchema: policy.JSON(`{"type":"object","required":["v"],"properties":{"v":` + subschema + `},` + definitions + `}`)}
}

func one(t *testing.T, subschema string) Param {
	t.Helper()
	params := Params(withOne(subschema))
	if len(params) != 1 {
		t.Fatalf("%s: %v", subschema, withOne(subschema).Check())
	}
	return params[0]
}

func describe(p policy.Param) string {
	text := p.Type.String()
	if p.Type == policy.TypeObject {
		text = "{" + describeAll(p.Fields) + "}"
	}
	if p.List {
		return "[" + text + "]"
	}
	return text
}

func describeAll(params []policy.Param) string {
	var all []string
	for _, p := range params {
		separator := ":"
		if p.Optional {
			separator = "?"
		}
		all = append(all, p.Name+separator+describe(p))
	}
	return strings.Join(all, " ")
}

func toolOf(d policy.Definition) *policy.Tool {
	tool := &policy.Tool{Name: "t", Upstream: &policy.Upstream{URL: "https://example.invalid", Tool: d}}
	for _, p := range Params(d) {
		tool.Params = append(tool.Params, p.Param)
	}
	return tool
}

func TestDerivedTypes(t *testing.T) {
	// A second type is the plain one behind a nullable type.
	for subschema, want := range map[string]string{
		`{"type":"string"}`:    "string",
		`{"type":["boolean"]}`: "bool",
		`{"enum":[1,2]}`:       "number",
		`{"enum":[1,"a"]}`:     "any",
		`true`:                 "any",
		`{"type":"array","items":{"type":"integer"}}`:                             "[integer]",
		`{"type":"array"}`:                                                        "any",
		`{"type":"array","items":{"type":"array","items":{"type":"string"}}}`:     "any",
		`{"type":"array","items":[{"type":"string"}]}`:                            "any",
		`{"anyOf":[{"type":"string"},{"type":"number"}]}`:                         "any",
		`{"type":["null","array"],"items":{"type":"string"}}`:                     "any, [string]",
		`{"type":"array","items":{"type":["string","null"]}}`:                     "any, [string]",
		`{"anyOf":[{"$ref":"#/$defs/name"},{"type":"null"}],"default":null}`:      "any, string",
		`{"allOf":[{"$ref":"#/$defs/name"}],"description":"Outer"}`:               "string",
		`{"$ref":"#/$defs/tree"}`:                                                 "{name:string parent?any}",
		`{"type":"object","properties":{"b":{},"a":{"type":"number"},"c":false}}`: "{a?number b?any}",
		`{"type":"object","additionalProperties":false}`:                          "{}",
		`{"type":"object","properties":{}}`:                                       "any",
		`{"type":"object","properties":{"a":{}},"additionalProperties":{}}`:       "any",
		`{"type":"object","properties":{"a":{}},"patternProperties":{"b":{}}}`:    "any",
		`{"type":"object","properties":{"a":{}},"required":["b"]}`:                "any",
	} {
		p := one(t, subschema)
		got := describe(p.Param)
		if plain := describe(p.Plain); plain != got {
			got += ", " + plain
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", subschema, got, want)
		}
	}
}

func TestParametersBehindTopLevelCombinators(t *testing.T) {
	tool := toolOf(policy.Definition{InputSchema: `{"type":"object",
		"allOf":[{"properties":{"all":{"type":"string"}},"required":["all"]}],
		"oneOf":[
			{"properties":{"id":{"type":"integer"},"kind":{"const":"a"}},"required":["id","kind"]},
			{"properties":{"name":{"type":"string"},"kind":{"const":"b"}},"required":["name","kind"]}]}`})
	if got := describeAll(tool.Params); got != "all:string id?integer kind?any name?string" {
		t.Errorf("got %s", got)
	}
	if got := sample.Calls(tool)[0].Args("", nil); got != `{"all":"sample","id":1,"kind":"a"}` {
		t.Errorf("got %s", got)
	}
}

func TestFactsAndAccepts(t *testing.T) {
	p := one(t, `{"description":"D","default":[2],"type":"array","maxItems":1,
		"items":{"type":"integer","minimum":0,"exclusiveMinimum":1,"maximum":9007199254740992}}`)
	want := Facts{Description: "D", Default: "[2]", Min: "1", MinExclusive: true, Max: "9007199254740992"}
	if !reflect.DeepEqual(p.Locked, want) {
		t.Errorf("got %+v", p.Locked)
	}
	for value, want := range map[policy.JSON]string{
		`[2]`:   "<nil>",
		`[2,3]`: "must have at most 1 items",
		`[1]`:   `has a part that is not valid: "[0]" must be more than 1`,
		`2`:     `must have the type "array"`,
	} {
		if got := fmt.Sprint(p.Accepts(value)); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
	if p.AcceptsItem("9007199254740992") != nil || p.AcceptsItem("9007199254740993") == nil {
		t.Error("an item was not compared exactly")
	}
}

func TestSampleCallsPassTheLockedSchema(t *testing.T) {
	for _, subschema := range []string{
		`{"type":"string","enum":["x","y"]}`,
		`{"const":{"a":[1]}}`,
		`{"type":"string","minLength":40}`,
		`{"type":"string","maxLength":0}`,
		`{"type":"string","pattern":"^[0-9a-f]{40}$"}`,
		`{"type":"string","pattern":"^(v|release-)\\d+\\.[A-Z]+$","minLength":12}`,
		`{"type":"string","pattern":"^ab$","default":"wrong"}`,
		`{"type":"integer","minimum":9007199254740993}`,
		`{"type":"integer","exclusiveMinimum":10,"multipleOf":7}`,
		`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":0.5}`,
		`{"type":"number","maximum":-2.5}`,
		`{"type":"boolean","const":true}`,
		`{"type":"null"}`,
		`{"type":"array","items":{"type":"string"},"minItems":3,"uniqueItems":true}`,
		`{"type":"array","items":{"type":"integer","minimum":5},"maxItems":1}`,
		`{"type":"array","items":{"type":"object","properties":{"n":{"enum":[4]}},"required":["n"]},"minItems":2}`,
		`{"type":"array","items":[{"type":"string"},{"type":"number"}],"minItems":2}`,
		`{"type":["null","array"],"items":{"type":"string"},"minItems":1}`,
		`{"type":"object","additionalProperties":{"type":"number"},"minProperties":2}`,
		`{"type":"object","properties":{"a.b":{"type":"string"},"a":{"type":"integer","minimum":2},".\"":{"enum":[3]}},"required":["a.b","a",".\""]}`,
		`{"oneOf":[{"type":"object","properties":{"k":{"const":"a"}},"required":["k"]},{"type":"number"}]}`,
		`{"allOf":[{"type":"object","properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`,
		`{"type":"array","items":{"$ref":"#/$defs/tree"}}`,
	} {
		tool := toolOf(withOne(subschema))
		calls := []policy.JSON{sample.Calls(tool)[0].Args("", nil)}
		for _, slot := range sample.Slots(tool) {
			item, _ := sample.Item(slot.Param)
			calls = append(calls, slot.Args(item, nil))
		}
		for _, call := range calls {
			if _, refusal := tool.ParseArguments([]byte(call)); refusal != nil || !strings.HasPrefix(string(call), `{"v":`) {
				t.Errorf("%s: %s: %v", subschema, call, refusal)
			}
		}
	}
}

func TestExampleOnlyWhereAGuessWillNotDo(t *testing.T) {
	for subschema, want := range map[string]policy.JSON{
		`{"type":"string","default":"a"}`:                             ``,
		`{"type":"integer","minimum":2,"default":7}`:                  `7`,
		`{"type":"integer","minimum":2,"examples":[0,8]}`:             `8`,
		`{"type":"string","format":"date"}`:                           `"2000-01-01"`,
		`{"type":"string","pattern":"^(?!\\.)[b-d]+@x$"}`:             `"b@x"`,
		`{"type":"string","minLength":1000000000}`:                    ``,
		`{"type":"array","items":{"type":"string"},"minItems":1e300}`: ``,
	} {
		if got := one(t, subschema).Example; got != want {
			t.Errorf("%s: got %.80s, want %s", subschema, got, want)
		}
	}
}

func TestSlotsWithDotsInTheirNamesStayApart(t *testing.T) {
	tool := toolOf(policy.Definition{InputSchema: `{"type":"object","properties":{
		"a":{"type":"object","properties":{"b":{"type":"string"}}},"a.b":{"type":"string"}}}`})
	var got []policy.JSON
	for _, slot := range sample.Slots(tool) {
		got = append(got, slot.Args(`"x"`, nil))
	}
	if want := []policy.JSON{`{"a":{"b":"x"}}`, `{"a.b":"x"}`}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestLooksLikePath(t *testing.T) {
	for names, want := range map[string]bool{
		"path paths filePath file_name outputDir HTMLFile cwd source destination directories SOURCE_FILES":     true,
		"profile xpath direction resource file_content fileIDs source_branch pathPattern packagePaths message": false,
	} {
		for name := range strings.FieldsSeq(names) {
			if p := (Param{Param: policy.Param{Name: name}}); p.LooksLikePath() != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
	for subschema, want := range map[string]bool{
		`{"type":["null","array"],"items":{"type":"string"}}`: true,
		`{"type":"boolean"}`:             false,
		`{"type":"string","enum":["a"]}`: false,
	} {
		p := one(t, subschema)
		p.Name = "files"
		if p.LooksLikePath() != want {
			t.Errorf("%s: want %v", subschema, want)
		}
	}
}

func TestTheSearchForExamplesEnds(t *testing.T) {
	const tree = `{"type":"array","items":{"$ref":"#/$defs/tree"}}`
	const depth = 11
	// Each level of this value doubles the time that it takes to validate.
	costly := strings.Repeat("[", depth) + strings.Repeat("]", depth)
	var properties []string
	for i := range 300 {
		properties = append(properties, fmt.Sprintf(`"p%03d":{"$ref":"#/$defs/tree","examples":[%s]}`, i, costly))
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + `},"$defs":{"tree":{"anyOf":[` + tree + `,` + tree + `]}}}`
	params := Params(policy.Definition{InputSchema: policy.JSON(schema)})
	if first := params[0].Example; first != policy.JSON(costly) {
		t.Errorf("the first parameter has the example %q", first)
	}
	if last := params[len(params)-1].Example; last == policy.JSON(costly) {
		t.Error("the example of the last parameter was validated too")
	}
}
