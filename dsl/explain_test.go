package dsl

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const oneToolOfEachKind = `server "s" {}
root "work" { path = "/work" }
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "list_directory" {}
tool "run_command" {}
tool "fetch" {
  description = "d"
  annotations { read_only = true }
  exec {
    argv        = ["git", "fetch"]
    network     = true
    write_paths = ["/cache"]
  }
}
tool "unconfined" {
  description = "d"
  annotations { read_only = true }
  exec {
    argv    = ["date"]
    sandbox = false
  }
}
tool "count" {
  description = "d"
  annotations { read_only = true }
  handler {}
}
`

// validArgs has the arguments of the tools that need some.
var validArgs = map[string]policy.JSON{
	"list_directory": `{"path": "."}`,
	"run_command":    `{"command": "true"}`,
}

func explainValidCall(t *testing.T, config *Config, tool, mode string, allowExec bool) *Explanation {
	t.Helper()
	call := Test{Tool: tool, Mode: mode, AllowExec: allowExec, Args: "{}"}
	if args, ok := validArgs[tool]; ok {
		call.Args = args
	}
	explanation, err := config.Explain(config.Builds[0], Nowhere, call)
	if err != nil {
		t.Fatal(err)
	}
	return explanation
}

func TestExplainSaysWhatEachKindOfToolCanDo(t *testing.T) {
	config, err := parseText(oneToolOfEachKind)
	if err != nil {
		t.Fatal(err)
	}
	for tool, want := range map[string][]string{
		"list_directory": {`Reads:   "/work", in root work`},
		"run_command":    {`Sandbox: lets it change all of root work, where no pattern binds it`},
		"fetch":          {`Runs:    ["git" "fetch"]`, `Sandbox: lets it change ["/cache"]`, `Sandbox: lets it use the network`},
		"unconfined":     {`Runs:    ["date"]`, `Sandbox: none: the program can do whatever the server's user can`},
		"count":          {`Note:    the handler is Go code: its arguments are guarded, and what it does is not`},
	} {
		got := explainValidCall(t, config, tool, "write", true)
		// The first three lines are the heading, the step and the line of the policy.
		facts := strings.SplitN(withSlashes(got.String()), "\n", 4)[3]
		if got.Verdict != Allowed || facts != "  "+strings.Join(want, "\n  ")+"\n" {
			t.Errorf("%s: got\n%swant it allowed, with %q", tool, got, want)
		}
	}
}

// Each of these calls is allowed in some mode until its tool's kind is changed: see the test above.
func TestAToolOfAnUnknownKindIsExplainedAsRefusedInEveryMode(t *testing.T) {
	config, err := parseText(oneToolOfEachKind)
	if err != nil {
		t.Fatal(err)
	}
	p := config.Builds[0].Policy
	for i := range p.Tools {
		tool := &p.Tools[i]
		tool.Kind = "plugin"
		for _, mode := range p.Modes {
			for _, allowExec := range []bool{false, true} {
				got := explainValidCall(t, config, tool.Name, mode.Name, allowExec)
				text := got.String()
				namesBlock := strings.Contains(text, `: tool "`+tool.Name+`" {`)
				givesCause := strings.Contains(text, "Refused (mode): "+tool.Name+" is of a kind that this server does not know")
				if got.Verdict != Refused || !namesBlock || !givesCause {
					t.Errorf("with allow_exec = %t, got\n%s", allowExec, text)
				}
			}
		}
	}
}
