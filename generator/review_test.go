package generator

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

// checkReviewPage looks for whole lines of POLICY.md, and for text that must be nowhere in it.
func checkReviewPage(t *testing.T, source string, lines, absent []string) {
	t.Helper()
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(source)}})
	if err != nil {
		t.Fatal(err)
	}
	files, err := render(config, "example.com/server")
	if err != nil {
		t.Fatal(err)
	}
	text := string(files["POLICY.md"])
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("no line is: %s", line)
		}
	}
	for _, part := range absent {
		if strings.Contains(text, part) {
			t.Errorf("the page says: %s", part)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
}

func TestReviewPageShowsARestrictedRootAsTheServerTreatsIt(t *testing.T) {
	checkReviewPage(t, `server "s" {}
root "work" {
  path          = "/work"
  env           = "WORK"
  deny          = [".env"]
  protect       = ["vendor/"]
  max_file_size = "1MiB"
}
root "vendor" { path = "/work/vendor" }
mode "readonly" {}
mode "update" {
  write = [root.vendor]
  exec  = "on"
}
tool "write_file" {}
tool "run_command" {}
tool "fetch" {
  description = "Fetch."
  exec {
    argv   = ["make"]
    writes = [root.vendor]
  }
}`, []string{
		"| `write_file` | stub | refuses every path |",
		"| `run_command` | stub | stub |",
		"| `fetch` | stub | reads |",
		"### Mode `update`\n\n- Writes: nothing\n- Roots that it names but does not write:\n" +
			"  - `vendor`: root `work` protects it with `vendor/`, unless `WORK` moves root `work`\n- Runs commands: yes",
		"- **Read-only**: root `work` protects it with `vendor/`, unless `WORK` moves root `work`",
		"- Largest file written: 1MiB, but not in the roots inside it: `vendor`",
		"- Writes roots: none\n- Roots that it names but does not write: `vendor`",
		"- In a root that it only reads, a command sees the names of any denied files, " +
			"and git can print one that was ever committed:\n  - `run_command`: `work`, `vendor`\n  - `fetch`: `work`, `vendor`",
	}, []string{"Writes: `vendor`", "Writes roots: `vendor`", "in a root that it writes"})
}

func TestReviewPageCallsNoModeHarmlessThatRunsUnguardedCode(t *testing.T) {
	checkReviewPage(t, `server "s" {}
mode "readonly" { exec = "on" }
tool "send_mail" {
  description = "Send."
  modes       = [mode.readonly]
  handler {}
  annotations { read_only = false }
}
tool "status" {
  description = "Show."
  annotations { read_only = true }
  exec {
    argv     = ["git", "status"]
    sandbox  = false
    pass_env = ["HOME"]
  }
}`, []string{
		"- Writes: no root\n- Runs commands: yes",
		"- **Can change things that the guard does not see**:\n  - `send_mail`",
		"- Read-only on the policy's word, which the guard cannot check:\n  - `status`",
		"- Writes roots: none, on the policy's word alone",
		"- Environment: `PATH`, a private `TMPDIR`",
	}, []string{"Writes: nothing"})
}

func TestReviewPageNamesIgnoredArguments(t *testing.T) {
	checkReviewPage(t, `server "s" { ignore_arguments = ["toolCallId"] }
root "work" { path = "/work" }
tool "read_file" {}`, []string{"- Arguments that every tool accepts and drops unread: `toolCallId`"}, nil)
}
