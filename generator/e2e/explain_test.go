//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const explained = `
server "explained" {}
root "work" {
  path          = "~/work"
  deny          = ["*.key", "!open.key", "private/"]
  protect       = ["config", "/a/b"]
  max_file_size = "16B"
}
root "vendor" { path = "~/work/vendor" }
root "notes" {
  path           = "~/notes"
  mount          = "/notes"
  reject_secrets = true
}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work, root.notes]
  exec  = "opt_in"
}
tool "read_text_file" {}
tool "list_directory" { roots = [root.vendor] }
tool "write_file" {}
tool "delete_file" { approval = true }
tool "memory" { roots = [root.notes] }
tool "echo" {
  description = "d"
  param "words" { type = list(string) }
  param "file" { type = path }
  param "count" {
    type    = integer
    max     = 5
    default = 1
  }
  exec { argv = ["echo", param.words, param.count, param.file] }
}
`

func TestExplainAgreesWithTheServer(t *testing.T) {
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(explained)}})
	must(t, err)
	build := config.Builds[0]
	home := folder(t, "work/vendor/a", "", "work/a/a", "", "work/config", "", "notes/a", "")
	random := rand.New(rand.NewPCG(6, 2))
	seen := map[string]int{}
	for _, call := range []dsl.Test{{Mode: "readonly"}, {Mode: "write"}, {Mode: "write", AllowExec: true}} {
		asked := false
		env := []string{"MCP_MODE=" + call.Mode}
		if call.AllowExec {
			env = append(env, "MCP_ALLOW_EXEC=1")
		}
		s := launch{argv: []string{binary(t, explained)}, dir: home, env: env, client: mcp.ClientOptions{
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				asked = true
				return &mcp.ElicitResult{Action: "decline"}, nil
			},
		}}.start(t)
		for range 1000 {
			tool := &build.Policy.Tools[random.IntN(len(build.Policy.Tools))]
			call.Tool = tool.Name
			call.Args = randomArguments(random, tool, home)
			asked = false
			want, err := config.Explain(build, policy.Site{Home: home, Dir: home}, call)
			must(t, err)
			got := s.call(call.Tool, string(call.Args))
			agrees := !strings.HasPrefix(got, "Refused (") && want.Verdict == dsl.Allowed || asked && want.Verdict == dsl.Asks
			seen[string(want.Verdict)]++
			if want.Refusal != nil {
				agrees = got == want.Refusal.Error()
				seen[string(want.Refusal.Reason)]++
			}
			if !agrees {
				t.Fatalf("%+v: the server says %s\n%s", call, got, want)
			}
		}
	}
	for _, outcome := range []string{"allowed", "asks", "mode", "exec", "argument", "path", "limit", "secret"} {
		if seen[outcome] == 0 {
			t.Errorf("no call was %s: %v", outcome, seen)
		}
	}
}

func randomArguments(random *rand.Rand, tool *policy.Tool, home string) policy.JSON {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := func(sample.Slot) string {
		text := pick("", "", "", "~/work/", home+"/work/", "/notes/", "/notes/", "/")
		for range random.IntN(3) {
			text += pick("a", "a", "b", "vendor", "..", ".", "Private", "%2e%2e") + "/"
		}
		return text + pick("a", "b", "new", "x.KEY", "open.key", "config", "vendor", `..\a`)
	}
	slots := sample.Slots(tool)
	slot := slots[random.IntN(len(slots))]
	value := policy.JSON(pick(`""`, `"-x"`, `"AKIAABCDEFGHIJKLMNOP"`, `"more than sixteen bytes"`, "3", "-1", "9", "true", "null", "", "", ""))
	if slot.Param.Type == policy.TypePath || !json.Valid([]byte(value)) {
		value = ""
	}
	return slot.Args(value, path)
}
