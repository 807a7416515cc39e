package dsl

import (
	"slices"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const policyWithDisabledHandler = `server "s" {}
root "work" { path = "." }
tool "read_text_file" {}
tool "own" {
  enabled     = false
  description = "d"
  handler {}
  annotations { read_only = true }
}
`

func TestAVariableOfAnyTypeReachesTheBuild(t *testing.T) {
	for _, test := range []struct {
		body     string
		wantType string
		want     policy.JSON
	}{
		{body: `default = "<a&b>"`, wantType: "any", want: `"<a&b>"`},
		{body: "type = string\ndefault = 7", wantType: "string", want: `"7"`},
		{body: "type = string\ndefault = null", wantType: "string", want: `null`},
		{body: `default = null`, wantType: "any", want: `null`},
		{body: `default = 123456789012345678901234567890`, wantType: "any", want: `123456789012345678901234567890`},
		{body: `default = [0.1, 1e3, -2.50]`, wantType: "any", want: `[0.1,1000,-2.5]`},
		{body: `default = [1 / 0, root.work, true]`, wantType: "any", want: `["+Inf","root.work",true]`},
		{body: "type = number\ndefault = \"1p99999999\"", wantType: "number", want: `"0x1p+99999999"`},
		{body: "type = set(string)\ndefault = [\"b\", \"a\", \"b\"]", wantType: "set(string)", want: `["a","b"]`},
		{body: "type = list(number)\ndefault = []", wantType: "list(number)", want: `[]`},
		{body: "type = map(bool)\ndefault = {}", wantType: "map(bool)", want: `{}`},
		{
			body:     "type = object({ e\u0301 = string, n = optional(number) })\ndefault = { e\u0301 = \"o\u0308\" }",
			wantType: "object({e\u0301=string,n=number})",
			want:     "{\"e\u0301\":\"o\u0308\",\"n\":null}",
		},
	} {
		config, err := parseText(policyWithDisabledHandler + "variable \"v\" {\n" + test.body + "\n}")
		if err != nil {
			t.Errorf("%s: %v", test.body, err)
			continue
		}
		want := []policy.Variable{{Name: "v", Type: test.wantType, Value: test.want}}
		if got := config.Builds[0].Policy.Variables; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", test.body, got, want)
		}
	}
}

func TestVariablesAreSortedAndThoseOfTheEnvironment(t *testing.T) {
	config, err := parseText(policyWithDisabledHandler + `
variable "user_id" { default = 1 }
variable "user-id" {}
environment "dev" { variables = { user-id = "text" } }
environment "prod" { variables = { user-id = [2], user_id = false } }`)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range [][]policy.Variable{
		{{Name: "user-id", Type: "any", Value: `"text"`}, {Name: "user_id", Type: "any", Value: `1`}},
		{{Name: "user-id", Type: "any", Value: `[2]`}, {Name: "user_id", Type: "any", Value: `false`}},
	} {
		if got := config.Builds[i].Policy.Variables; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", config.Builds[i].Environment, got, want)
		}
	}
}

func TestAPolicyWithoutAGoToolCarriesNoVariables(t *testing.T) {
	config, err := parseText(`server "s" {}
variable "folder" { default = "." }
root "work" { path = var.folder }
tool "read_text_file" {}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := config.Builds[0].Policy.Variables; got != nil {
		t.Errorf("got %q", got)
	}
}
