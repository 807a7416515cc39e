package dsl

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const stagedTools = `server "s" {}
root "work" {
  path    = "/work"
  protect = ["vendor/"]
  history { keep = "2d" }
}
root "vendor" { path = "/work/vendor" }
root "plain" { path = "/plain" }
sandbox "dev" { memory = "1GiB" }
sandbox "strict" { fallback = "refuse" }
sandbox "loose" {
  fallback = "basic"
  network  = ["Example.com", "*.example.org:8443"]
}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work, root.vendor, root.plain]
  exec  = "on"
}
tool "write_file" {}
tool "list_changes" {}
tool "undo_change" {}
tool "format" {
  description = "d"
  approval    = "changes"
  param "file" {
    type   = path
    access = "write"
  }
  exec {
    argv    = ["gofmt", "-w", param.file]
    sandbox = sandbox.dev
    writes  = [root.work, root.vendor]
    scratch = [root.work, root.vendor]
  }
}
tool "look" {
  description = "d"
  exec {
    argv    = ["ls"]
    sandbox = sandbox.strict
  }
}
tool "online" {
  builtin = "run_command"
  modes   = [mode.write]
  roots   = [root.plain]
  annotations { read_only = false }
  exec { sandbox = sandbox.loose }
}
tool "run_command" {}
`

func TestExplainSaysWhatIsStagedAndRecorded(t *testing.T) {
	config, err := parseText(stagedTools)
	if err != nil {
		t.Fatal(err)
	}
	const history = "History: keeps what it replaces or deletes in root work, for 2d or up to 1GiB"
	const restricted = `Sandbox: lets it only read root vendor, since root "work" protects it with "vendor/"`
	for name, c := range map[string]struct {
		tool, mode string
		args       policy.JSON
		verdict    Verdict
		facts      []string
	}{
		"staged": {tool: "format", mode: "write", args: `{"file": "a.go"}`, verdict: Asks, facts: []string{
			`Writes:  "/work/a.go", in root work`,
			`Runs:    ["gofmt" "-w" "/work/a.go"]`,
			"Sandbox: sandbox.dev, in which deny and protect bind it in every root",
			"Sandbox: stages its changes to root work, and applies all of them or none",
			restricted,
			"Limits:  1GiB of memory, 1024 processes, 10GiB of disk",
			"Note:    where namespaces cannot be had, it is a stub",
			history,
		}},
		"scratch": {tool: "format", mode: "readonly", args: `{"file": "a.go"}`, verdict: Allowed, facts: []string{
			`Writes:  "/work/a.go", in root work, which is scratch`,
			`Runs:    ["gofmt" "-w" "/work/a.go"]`,
			"Sandbox: sandbox.dev, in which deny and protect bind it in every root",
			"Sandbox: lets it write root work as scratch, and throws the changes away",
			restricted,
			"Limits:  1GiB of memory, 1024 processes, 10GiB of disk",
			"Note:    where namespaces cannot be had, it runs in the basic sandbox: no limits, read-only scratch",
		}},
		"no fallback": {tool: "look", mode: "write", args: `{}`, verdict: Allowed, facts: []string{
			`Runs:    ["ls"]`,
			"Sandbox: sandbox.strict, in which deny and protect bind it in every root",
			"Limits:  8GiB of memory, 1024 processes, 10GiB of disk",
			"Note:    where namespaces cannot be had, it is a stub",
		}},
		"hosts": {tool: "online", mode: "write", args: `{"command": "true"}`, verdict: Allowed, facts: []string{
			"Sandbox: sandbox.loose, in which deny and protect bind it in every root",
			"Sandbox: stages its changes to root plain, and applies all of them or none",
			"Sandbox: lets it reach only example.com, *.example.org:8443",
			"Limits:  8GiB of memory, 1024 processes, 10GiB of disk",
			"Note:    where namespaces cannot be had, it runs in the basic sandbox: no limits, no network, no pattern or history in the roots that it writes",
		}},
		"unstaged": {tool: "run_command", mode: "write", args: `{"command": "true"}`, verdict: Allowed, facts: []string{
			"Sandbox: lets it change all of root work, where no pattern binds it",
			"Sandbox: lets it change all of root vendor, where no pattern binds it",
			"Sandbox: lets it change all of root plain, where no pattern binds it",
			"History: misses its changes to root work, since it has no named sandbox",
		}},
		"file with history": {tool: "write_file", mode: "write", args: `{"path": "a", "content": ""}`, verdict: Allowed, facts: []string{
			`Writes:  "/work/a", in root work`,
			history,
		}},
		"file with none": {tool: "write_file", mode: "write", args: `{"path": "/plain/a", "content": ""}`, verdict: Allowed, facts: []string{
			`Writes:  "/plain/a", in root plain`,
		}},
		"undo": {tool: "undo_change", mode: "write", args: `{"id": "1"}`, verdict: Allowed, facts: []string{
			"Note:    the paths of the change are checked when it is undone",
			history,
		}},
		"list": {tool: "list_changes", mode: "write", args: `{}`, verdict: Allowed, facts: []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := config.Explain(config.Builds[0], Nowhere, Test{Tool: c.tool, Mode: c.mode, AllowExec: true, Args: c.args})
			if err != nil {
				t.Fatal(err)
			}
			if got.Verdict != c.verdict {
				t.Errorf("want %s, got %s", c.verdict, got)
			}
			// The first three lines are the heading, the step and the line of the policy.
			facts := strings.Split(strings.TrimSpace(withSlashes(got.String())), "\n  ")[3:]
			if diff := cmp.Diff(c.facts, facts); diff != "" {
				t.Error(diff)
			}
		})
	}
}
