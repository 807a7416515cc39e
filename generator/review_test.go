package generator

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func pageOf(t testing.TB, config *dsl.Config) string {
	t.Helper()
	text, err := reviewPage(config)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// checkReviewPage looks for whole lines of a policy's POLICY.md, and for text that must be nowhere in it.
func checkReviewPage(t *testing.T, source string, lines, absent []string) {
	t.Helper()
	checkPageText(t, pageOf(t, parsePolicy(t, source)), lines, absent)
}

func checkPageText(t *testing.T, text string, lines, absent []string) {
	t.Helper()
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
			"and git can print one that was ever committed:\n  - `run_command`: every root\n  - `fetch`: every root",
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

func TestReviewPageShowsAToolOfAnUnknownKindAsRefused(t *testing.T) {
	config := parsePolicy(t, `server "s" {}
root "work" { path = "/work" }
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "read_file" {}`)
	checkPageText(t, pageOf(t, config), []string{"| `read_file` | reads | reads |"}, []string{"Unknown kind"})

	p := config.Builds[0].Policy
	p.Tools[0].Kind = "teleport"
	checkPageText(t, pageOf(t, config), []string{
		"| `read_file` | stub | stub |",
		"- **Unknown kind**: the server cannot tell what this tool does, so it refuses every call in every mode",
	}, []string{"| reads", "| writes"})
	if got := strings.Join(States(p, &p.Tools[0]), ", "); got != "stub, stub" {
		t.Errorf("its states are %s", got)
	}
}

func TestReviewPageDoesNotGuessTheKindOfAStore(t *testing.T) {
	config := parsePolicy(t, `server "s" {}
root "notes" {
  path  = "/notes"
  mount = "/memories"
}
tool "memory" { roots = [root.notes] }`)
	config.Builds[0].Policy.Roots[0].Store = &policy.Store{Kind: "tape", SQLitePath: "/notes.db"}
	checkPageText(t, pageOf(t, config), []string{"- Stored in: **a store of an unknown kind**"}, []string{"SQLite", "Folder"})
}

func TestReviewPageSaysWhatAPolicyTakesOutOfAPreset(t *testing.T) {
	checkReviewPage(t, `server "s" {}
root "work" {
  path    = "/work"
  protect = concat([for p in preset.startup_files : p if p != ".git/"], ["last"])
}
tool "read_file" {}`, []string{
		"- Protected:\n  - [`preset.startup_files`](#presetstartup_files) **without** `.git/`\n  - `last`",
		"### `preset.startup_files`",
	}, nil)
}

func TestReviewPageTellsAClaimToReadFromWhatTheGuardEnforces(t *testing.T) {
	checkReviewPage(t, `server "s" {}
mode "readonly" { exec = "on" }
tool "offline" {
  description = "Print the date."
  exec { argv = ["date"] }
}
tool "online" {
  description = "Fetch."
  annotations { read_only = true }
  exec {
    argv    = ["curl"]
    network = true
  }
}`, []string{"| `offline` | reads |", "| `online` | claims to read |"}, nil)
}

func TestReviewPageSaysThatTheRuntimeIsImported(t *testing.T) {
	const line = "- The guard's code: **imported** from fencegen's module, so `generate --check` does not cover it"
	checkReviewPage(t, `server "s" { runtime = "import" }`, []string{line}, nil)
	checkReviewPage(t, `server "s" {}`, nil, []string{line})
}

func TestReviewPageSpellsOutEachPresetOnce(t *testing.T) {
	config := parsePolicy(t, `server "s" {}
root "a" {
  path = "/a"
  deny = concat(["first"], preset.secrets, ["!.env.example"])
}
root "b" {
  path    = "/b"
  deny    = preset.secrets
  protect = ["preset.secrets", ".env"]
}
environment "dev" {}
environment "prod" {}
tool "read_file" {}`)
	text := pageOf(t, config)
	const link = "[`preset.secrets`](#presetsecrets)"
	checkPageText(t, text, []string{
		"- Denied:\n  - `first`\n  - " + link + "\n  - `!.env.example`, **an exception** to the patterns above",
		// Neither a pattern that is spelled like a preset, nor a small part of a preset, is taken for one.
		"- Denied:\n  - " + link + "\n- Protected:\n  - `preset.secrets`\n  - `.env`",
		"### `preset.secrets`",
	}, []string{"preset.clutter", "preset.startup_files"})
	if count := strings.Count(text, "`id_rsa`"); count != 1 {
		t.Errorf("a pattern of the preset is on the page %d times", count)
	}
	_, spelledOut, _ := strings.Cut(text, "### `preset.secrets`")
	want := "`" + strings.Join(config.Builds[0].Policy.Root("b").Deny, "`, `") + "`"
	if got := strings.Join(strings.Fields(spelledOut), " "); got != want {
		t.Errorf("the preset is spelled out as %s, want %s", got, want)
	}
}

func TestReviewPageShowsEnvironmentsSideBySide(t *testing.T) {
	text := pageOf(t, parsePolicy(t, `server "s" {}
root "work" {
  path = "/work"
  deny = environment.name == "prod" ? ["*.key", "*.log", "tmp/"] : ["*.key", "tmp/"]
}
mode "readonly" {}
mode "write" { write = [root.work] }
tool "read_file" { description = "Same everywhere." }
tool "write_file" { enabled = environment.name != "prod" }
environment "dev" {}
environment "test" {}
environment "prod" { modes = [mode.readonly] }`))
	checkPageText(t, text, []string{
		"| `write_file` | stub | writes | stub | writes | absent |",
		"- Root `work`: Denied",
		"- Denied:\n  - `*.key`\n  - **[`prod`]** `*.log`\n  - `tmp/`",
		"### **[`dev`, `test`]** Mode `write`",
		"### **[`dev`, `test`]** Tool `write_file`",
		"### Tool `read_file`",
	}, []string{"- Tool `read_file`"})
	if count := strings.Count(text, "Same everywhere."); count != 1 {
		t.Errorf("what all environments share is on the page %d times", count)
	}
}

// An exception undoes only the patterns before it, so the same patterns in another order are another rule.
func TestReviewPageKeepsEachEnvironmentsOrderOfPatterns(t *testing.T) {
	checkReviewPage(t, `server "s" {}
root "work" {
  path = "/work"
  deny = environment.name == "dev" ? ["*.key", "!a.*", "*.pem"] : ["*.key", "*.pem", "!a.*"]
}
tool "read_file" {}
environment "dev" {}
environment "prod" {}`, []string{
		"- Denied:\n  - `*.key`\n  - **[`dev`]** `!a.*`, **an exception** to the patterns above\n  - `*.pem`\n  - **[`prod`]** `!a.*`, **an exception** to the patterns above",
	}, nil)
}

func TestReviewPageShortensOnlyListsOfRootsInThePolicysOrder(t *testing.T) {
	checkReviewPage(t, `server "s" {}
root "a" { path = "/a" }
root "b" { path = "/b" }
root "c" { path = "/c" }
root "d" { path = "/d" }
root "e" { path = "/e" }
tool "read_file" {}
tool "search_text" { roots = [root.a, root.b, root.d, root.e] }
tool "get_file_info" { roots = [root.b, root.a, root.c, root.d, root.e] }`, []string{
		"- Built-in: `read_file`\n- Roots: every root",
		"- Built-in: `search_text`\n- Roots: every root except `c`",
		"- Built-in: `get_file_info`\n- Roots: `b`, `a`, `c`, `d`, `e`",
	}, nil)
}
