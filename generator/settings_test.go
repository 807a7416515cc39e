package generator

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestTheGoTypeOfAVariableHoldsEveryBuildsValue(t *testing.T) {
	for _, test := range []struct {
		declared string
		values   []policy.JSON
		want     string
	}{
		{declared: "any", values: []policy.JSON{`"a"`, `"b"`}, want: "string"},
		{declared: "any", values: []policy.JSON{`true`, `null`}, want: "*bool"},
		{declared: "any", values: []policy.JSON{`"a"`, `1`}, want: "json.RawMessage"},
		{declared: "any", values: []policy.JSON{`null`}, want: "json.RawMessage"},
		{declared: "string", values: []policy.JSON{`null`}, want: "*string"},
		{declared: "number", values: []policy.JSON{`1`, `9007199254740993`}, want: "int64"},
		{declared: "number", values: []policy.JSON{`1`, `0.1`}, want: "float64"},
		{declared: "number", values: []policy.JSON{`0.1`, `9007199254740993`}, want: "json.Number"},
		{declared: "number", values: []policy.JSON{`null`}, want: "*float64"},
		{declared: "number", values: []policy.JSON{`1`, `"+Inf"`}, want: "json.RawMessage"},
		{declared: "set(string)", values: []policy.JSON{`[]`, `null`}, want: "[]string"},
		{declared: "any", values: []policy.JSON{`[]`, `[1,null]`}, want: "[]*int64"},
		{declared: "any", values: []policy.JSON{`[]`}, want: "[]json.RawMessage"},
		{declared: "tuple([string,number])", values: []policy.JSON{`["a",1]`}, want: "[]json.RawMessage"},
		{declared: "map(bool)", values: []policy.JSON{`{"a":true}`}, want: "map[string]bool"},
		{declared: "map(list(string))", values: []policy.JSON{`{}`}, want: "map[string][]string"},
		{declared: "any", values: []policy.JSON{`{"user_id":1}`, `null`}, want: "*struct { UserID int64 `json:\"user_id\"` }"},
		{declared: "list(object({a=bool}))", values: []policy.JSON{`[]`}, want: "[]struct { A bool `json:\"a\"` }"},
		{declared: "any", values: []policy.JSON{`{"a":1}`, `{"b":2}`}, want: "map[string]int64"},
		{declared: "any", values: []policy.JSON{`{"a-b":1,"a_b":2}`}, want: "map[string]int64"},
		{declared: "any", values: []policy.JSON{"{\"a`b\":1}"}, want: "map[string]int64"},
		{declared: "object({})", values: []policy.JSON{`{}`}, want: "map[string]json.RawMessage"},
		{declared: "object({for=string})", values: []policy.JSON{`{"for":"x"}`}, want: "struct { For string `json:\"for\"` }"},
	} {
		var inEachBuild []policy.Variable
		for _, value := range test.values {
			inEachBuild = append(inEachBuild, policy.Variable{Type: test.declared, Value: value})
		}
		got, err := variableType(inEachBuild)
		if err != nil || strings.ReplaceAll(got, "\n", " ") != test.want {
			t.Errorf("%s with %s: got %q, %v, want %q", test.declared, test.values, got, err, test.want)
		}
	}
}
