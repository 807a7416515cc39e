package toolschema

import (
	"fmt"
	"strings"
	"testing"
)

func mustDecode(t *testing.T, text string) *Value {
	t.Helper()
	value, err := Decode(text)
	if err != nil {
		t.Fatalf("%s %v", text, err)
	}
	return value
}

// schemaOfOne returns a schema with one parameter, and with more members at its root.
func schemaOfOne(subschema, more string) string {
	return `{"type":"object","properties":{"v":` + subschema + `}` + more + `}`
}

func TestValidate(t *testing.T) {
	const lookAhead = `"^(?!x)"`
	for _, c := range []struct{ schema, more, valid, invalid string }{
		{schema: `{"type":"integer"}`, valid: `1 1.0 18446744073709551615`, invalid: `1.5 "1"`},
		{schema: `{"enum":[9007199254740993,[1.0]]}`, valid: `9007199254740993 [1]`, invalid: `9007199254740992`},
		{schema: `{"maximum":9007199254740992}`, valid: `9007199254740992`, invalid: `9007199254740993`},
		{schema: `{"minimum":-9007199254740993,"maximum":9007199254740993}`, valid: `9007199254740993 -9007199254740993`, invalid: `9007199254740999`},
		{schema: `{"multipleOf":0.01}`, valid: `0.07`},
		{schema: `{"multipleOf":5}`, valid: `10`, invalid: `11`},
		{schema: `{"maxLength":9007199254740991,"minLength":2}`, valid: `"ab"`, invalid: `"é"`},
		{schema: `{"const":null}`, valid: `null`, invalid: `0`},
		{schema: `{"enum":[]}`, invalid: `0`},
		{schema: `{"Type":"string","required":true,"properties":null}`, valid: `1`},
		{schema: `{"type":"string","nullable":true}`, valid: `null "a"`, invalid: `1`},
		{schema: `{"minimum":1,"exclusiveMinimum":true}`, more: `,"$schema":"http://json-schema.org/draft-04/schema#"`, valid: `2`, invalid: `1`},
		{schema: `{"items":[{"type":"string"}],"additionalItems":false}`, valid: `["a"] []`, invalid: `[1] ["a","b"]`},
		{schema: `{"dependencies":{"a":["b"],"c":{"required":["d"]}}}`, valid: `{"a":1,"b":1}`, invalid: `{"a":1} {"c":1}`},
		{schema: `{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`, valid: `{"a":1}`, invalid: `{"b":1}`},

		{schema: `{"$ref":"#/$defs/n","maximum":1}`, more: `,"$defs":{"n":{"type":"number"}}`, valid: `1`, invalid: `2 "a"`},
		{schema: `{"$ref":"#/$defs/n","maximum":1}`, more: `,"$defs":{"n":{"type":"number"}},"$schema":"http://json-schema.org/draft-07/schema"`, valid: `2`, invalid: `"a"`},
		{schema: `{"$ref":"#/components/a%20b"}`, more: `,"components":{"a b":{"type":"null"}}`, valid: `null`, invalid: `1`},
		{schema: `{"$ref":"#n"}`, more: `,"$defs":{"a":{"$anchor":"n","type":"null"}}`, valid: `null`, invalid: `1`},
		{schema: `{"$id":"Tree","type":"array","items":{"$ref":"Tree"}}`, valid: `[[],[[]]]`, invalid: `[[1]]`},
		{schema: `{"$ref":"#"}`, valid: `{"v":{}}`, invalid: `{"v":1}`},

		// What RE2 lacks is left to the upstream, and all else still holds.
		{schema: `{"type":"string","pattern":` + lookAhead + `}`, valid: `"a"`, invalid: `1`},
		{schema: `{"type":"string","not":{"pattern":` + lookAhead + `}}`, valid: `"x"`, invalid: `1`},
		{schema: `{"not":{"$ref":"#/$defs/p"}}`, more: `,"$defs":{"p":{"pattern":` + lookAhead + `}}`, valid: `"x"`},
		{schema: `{"not":{"pattern":"^x"}}`, valid: `"a"`, invalid: `"x"`},
		{schema: `{"oneOf":[{"type":"string","pattern":` + lookAhead + `},{"const":"x"}]}`, valid: `"x" "a"`, invalid: `1`},
		{schema: `{"oneOf":[{"type":"string"},{"const":"x"}]}`, valid: `"a"`, invalid: `"x"`},
		{schema: `{"if":{"pattern":` + lookAhead + `},"then":{"minLength":5},"else":{"maxLength":1}}`, valid: `"x" "abcde"`},
		{schema: `{"contains":{"pattern":` + lookAhead + `},"maxContains":1}`, valid: `["a","x"]`, invalid: `[]`},
		{schema: `{"patternProperties":{` + lookAhead + `:{"type":"null"}},"additionalProperties":false}`, valid: `{"a":null}`},
		{schema: `{"allOf":[{"patternProperties":{` + lookAhead + `:{}}}],"unevaluatedProperties":false}`, valid: `{"a":1}`},
		{schema: `{"patternProperties":{"^a":{}},"additionalProperties":false}`, valid: `{"a":1}`, invalid: `{"b":1}`},
		{schema: `{"pattern":"` + strings.Repeat("a{1000}", 400) + `"}`, valid: `"b"`},
	} {
		s, err := Parse(schemaOfOne(c.schema, c.more))
		if err != nil {
			t.Errorf("%s %v", c.schema, err)
			continue
		}
		for texts, want := range map[string]bool{c.valid: true, c.invalid: false} {
			for text := range strings.FieldsSeq(texts) {
				whole := s.Validate(s.Root, mustDecode(t, `{"v":`+text+`}`))
				if (whole == nil) != want || s.Accepts(s.Params[0].Node, mustDecode(t, text)) != want {
					t.Errorf("%.100s with %s: %v", c.schema, text, whole)
				}
			}
		}
	}
}

// chain returns definitions of which each is made from a reference to the next.
func chain(length int, format string) string {
	var definitions strings.Builder
	for i := range length {
		next := fmt.Sprintf(`{"$ref":"#/$defs/%d"}`, i+1)
		fmt.Fprintf(&definitions, `"%d":%s,`, i, strings.ReplaceAll(format, "NEXT", next))
	}
	return schemaOfOne(`{"$ref":"#/$defs/0"}`, fmt.Sprintf(`,"$defs":{%s"%d":{}}`, &definitions, length))
}

func TestParseRefuses(t *testing.T) {
	const circular = "leads back to itself"
	for schema, want := range map[string]string{
		`{"type":"array"}`:                  `does not have the type "object"`,
		`true`:                              `does not have the type "object"`,
		`[]`:                                "has [] in place of a schema",
		`{"type":"object","type":"object"}`: `has the key "type" twice`,
		strings.Repeat("[", 200_000):        "nests more than 100 deep",

		schemaOfOne(`{"type":"any"}`, ""):                                "has an invalid type",
		schemaOfOne(`{"multipleOf":0}`, ""):                              "has an invalid multipleOf",
		schemaOfOne(`{"maximum":1e999}`, ""):                             "has an invalid maximum",
		schemaOfOne(`{"$ref":"https://example.invalid/a"}`, ""):          "which is outside it",
		schemaOfOne(`{"$ref":"#/$defs/gone/0"}`, ""):                     "which it does not have",
		schemaOfOne(`{"$dynamicRef":"#a"}`, ""):                          "is not supported",
		schemaOfOne(`{"$ref":"#/properties/v"}`, ""):                     circular,
		schemaOfOne(`{"anyOf":[{"not":{"$ref":"#/properties/v"}}]}`, ""): circular,
		schemaOfOne(`{}`, `,"dependencies":{"v":{"$ref":"#"}}`):          circular,

		schemaOfOne(`{"title":"`+strings.Repeat("x", 600_000)+`"}`, ""):    "is larger than 512KiB",
		schemaOfOne(`{"anyOf":[{}`+strings.Repeat(",{}", 10_000)+`]}`, ""): "more than 10000 subschemas",
		chain(30, `{"allOf":[NEXT,NEXT]}`):                                 "once its references are followed",
		chain(30, `{"properties":{"a":NEXT,"b":NEXT}}`):                    "once its references are followed",
		chain(30, `{"allOf":[NEXT,NEXT],"items":{"$ref":"#"}}`):            "once its references are followed",
		chain(3000, `NEXT`): "nests more than 200 deep",
	} {
		if _, err := Parse(schema); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %s", schema, err, want)
		}
	}
}

func TestRecursionThatDoublesIsCutOff(t *testing.T) {
	const branch = `{"type":"array","items":{"$ref":"#/properties/v"}}`
	nested := func(depth int) *Value {
		return mustDecode(t, `{"v":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+`}`)
	}
	doubling, err := Parse(schemaOfOne(`{"anyOf":[`+branch+`,`+branch+`]}`, ""))
	if err != nil {
		t.Fatal(err)
	}
	if violation := doubling.Validate(doubling.Root, nested(8)); violation != nil {
		t.Error(violation)
	}
	if violation := doubling.Validate(doubling.Root, nested(90)); violation == nil || !strings.Contains(violation.Problem, "less deeply nested") {
		t.Errorf("got %v", violation)
	}
	linear, err := Parse(schemaOfOne(`{"anyOf":[{"type":"string"},`+branch+`]}`, ""))
	if err != nil {
		t.Fatal(err)
	}
	if violation := linear.Validate(linear.Root, nested(99)); violation != nil {
		t.Error(violation)
	}
}

// No schema that Parse takes makes the validator or a writer fail, and what is written can be read again.
func FuzzSchema(f *testing.F) {
	f.Add(schemaOfOne(`{"oneOf":[{"$ref":"#"},{"type":["array","null"],"items":[{"pattern":"(?=a)"}]}]}`, ""), `{"v":["a",1e30]}`)
	f.Add(schemaOfOne(`{"enum":[1,{"a":[]}],"uniqueItems":true}`, `,"if":{"required":["v"]},"then":false`), `{"v":{"a":[]}}`)
	f.Add(chain(2, `{"allOf":[NEXT],"patternProperties":{"a":NEXT},"minimum":1}`), `{"v":{"a":0}}`)
	f.Fuzz(func(t *testing.T, text, instance string) {
		s, err := Parse(text)
		value, valueErr := Decode(instance)
		if err != nil || valueErr != nil {
			return
		}
		if err := s.Compile(); err != nil {
			t.Fatal(err)
		}
		violation := s.Validate(s.Root, value)
		w := s.InputWriter()
		input := w.Write(s.Root)
		input.Set("type", Text("object"))
		w.AddDefinitions(input)
		for _, written := range []*Value{input, s.Output(func(string) bool { return false })} {
			again, err := Parse(written.String())
			if err != nil && !strings.Contains(err.Error(), "more than") && !strings.Contains(err.Error(), "larger than") {
				t.Fatalf("%s %v", written, err)
			}
			if err == nil && violation == nil && value.Kind == Object && !again.Accepts(again.Root, value) {
				t.Fatalf("%s refuses a valid value", written)
			}
		}
	})
}

// The validator compiles a pattern again for each place that has it.
func TestAPatternIsChargedForEachUse(t *testing.T) {
	for uses, isRun := range map[int]bool{10: true, 100: false} {
		s, err := Parse(schemaOfOne(`{"allOf":[{}`+strings.Repeat(`,{"pattern":"a{999}b{999}"}`, uses)+`]}`, ""))
		if err != nil {
			t.Fatal(err)
		}
		if s.Accepts(s.Root, mustDecode(t, `{"v":"x"}`)) == isRun {
			t.Errorf("with %d uses, the pattern is run: %v", uses, !isRun)
		}
	}
}

func TestALargePatternIsNotRunOnALongText(t *testing.T) {
	long := strings.Repeat("-", 1<<20)
	for _, c := range []struct {
		schema, value string
		isRun         bool
	}{
		{schema: `{"pattern":"^[a-z-]+$"}`, value: `"` + long + `"`, isRun: true},
		{schema: `{"pattern":"a{999}b{999}"}`, value: `"` + long + `"`},
		{schema: `{"patternProperties":{"a{999}b{999}":{}}}`, value: `{"` + long + `":1}`},
	} {
		s, err := Parse(schemaOfOne(c.schema, ""))
		if err != nil {
			t.Fatal(err)
		}
		violation := s.Validate(s.Root, mustDecode(t, `{"v":`+c.value+`}`))
		if isCutOff := violation != nil && strings.Contains(violation.Problem, "must be smaller"); isCutOff == c.isRun {
			t.Errorf("%s: got %v", c.schema, violation)
		}
	}
}

// To compare such a bound exactly would take a number of a million digits.
func TestABoundThatRoundsToZeroIsZero(t *testing.T) {
	s, err := Parse(schemaOfOne(`{"minimum":1e-999999}`, ""))
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Params[0].Node.Value("minimum").Text; got != "0" {
		t.Errorf("got %s", got)
	}
}
