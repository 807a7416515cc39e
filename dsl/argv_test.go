package dsl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Each row compiles an argv, and asks what a call would run.
func TestArgv(t *testing.T) {
	const (
		text     = `param "x" { type = string }`
		optional = "param \"x\" {\ntype = string\noptional = true\n}"
		list     = `param "x" { type = list(string) }`
		flag     = `param "x" { type = bool }`
		number   = `param "x" { type = integer }`
		path     = `param "x" { type = path }`
		dashed   = "param \"x\" {\ntype = string\nallow_dash = true\n}"
		pair     = text + "\n" + `param "y" { type = string }`
		option   = `must not start with "-"`
	)
	for _, tt := range []struct{ params, argv, args, want string }{
		{text, `param.x`, `{"x":"$(id); a b\n*"}`, `["p" "$(id); a b\n*"]`},
		{text, `param.x`, `{"x":""}`, `["p" ""]`},
		{text, `param.x`, `{"x":"--output=y"}`, option},
		{text, `"${param.x}.txt"`, `{"x":"-o"}`, option},
		{text, `"--x=${param.x}"`, `{"x":"-o"}`, `["p" "--x=-o"]`},
		{text, `param.x`, `{"x":"a\u0000"}`, "NUL"},
		{text, `"-S${param.x}", "--"`, `{"x":""}`, "must not be empty"},
		{text, `"--x=${param.x}"`, `{"x":""}`, `["p" "--x="]`},
		{pair, `"${param.x}${param.y}"`, `{"x":"","y":"-o"}`, option},
		{dashed, `param.x`, `{"x":"-o"}`, `["p" "-o"]`},
		{number, `param.x`, `{"x":-1}`, option},
		{number, `param.x`, `{"x":1e3}`, `["p" "1000"]`},
		{optional, `param.x, "z"`, `{}`, `["p" "z"]`},
		{optional, `["-n", param.x], "z"`, `{}`, `["p" "z"]`},
		{optional, `["-n", param.x], "z"`, `{"x":"a"}`, `["p" "-n" "a" "z"]`},
		{list, `param.x`, `{"x":["a","b c"]}`, `["p" "a" "b c"]`},
		{list, `param.x`, `{"x":["a","-o"]}`, option},
		{list, `"-e${param.x}"`, `{"x":["a","b"]}`, `["p" "-ea" "-eb"]`},
		{list, `["--", param.x]`, `{"x":[]}`, `["p"]`},
		{flag, `param.x ? "--stat" : null`, `{"x":true}`, `["p" "--stat"]`},
		{flag, `param.x ? "--stat" : null`, `{"x":false}`, `["p"]`},
		{flag, `!param.x ? "--no" : "--yes"`, `{"x":false}`, `["p" "--no"]`},
		{path, `param.x`, `{"x":"-rf"}`, `["p" "/work/-rf"]`},
		{path, `"--file=${param.x}"`, `{"x":"a/../b"}`, `["p" "--file=/work/b"]`},
		{path, `param.x`, `{"x":"../etc"}`, "Refused (path)"},
	} {
		config, err := parseText(fmt.Sprintf(`server "s" {}
root "work" { path = "/work" }
mode "readonly" { exec = "on" }
tool "t" {
  description = "d"
  %s
  exec { argv = ["p", %s] }
}`, tt.params, tt.argv))
		if err != nil {
			t.Fatal(err)
		}
		got, err := config.Explain(config.Builds[0], Nowhere, Test{Tool: "t", Args: policy.JSON(tt.args)})
		if err != nil || !strings.Contains(withSlashes(got.String()), tt.want) {
			t.Errorf("[%s] with %s: got %v%v, want %s", tt.argv, tt.args, got, err, tt.want)
		}
	}
}
