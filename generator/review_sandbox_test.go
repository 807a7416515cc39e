package generator

import (
	"fmt"
	"testing"
)

// stagedPolicy has a verb for the settings of its sandbox.
const stagedPolicy = `server "s" {}
root "work" {
  path = "/work"
  history {}
}
root "out" { path = "/out" }
sandbox "dev" {
  memory = "4GiB"
  %s
}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work, root.out]
  exec  = "on"
}
tool "run_command" {
  exec {
    sandbox = sandbox.dev
    scratch = [root.work]
  }
}
`

const (
	unboundGap = "- No pattern or size limit binds a command in a root that it writes. It can read what is denied there, and change what is protected:"
	undoGap    = "- The history does not hold what a command writes outside a named sandbox, so that cannot be undone:"
)

func TestReviewPageSaysWhatAStagedCommandDoesInEachMode(t *testing.T) {
	checkReviewPage(t, fmt.Sprintf(stagedPolicy, ""), []string{
		"| `run_command` | reads, with scratch, with MCP_ALLOW_EXEC=1 | writes, with MCP_ALLOW_EXEC=1 |",
		"- In each mode:\n" +
			"  - `readonly`: it changes no root, and what it writes in `work` is thrown away. Without namespaces it runs, and cannot write a root\n" +
			"  - `write`: it can change every root. Without namespaces it is a stub",
		"- Its changes can be undone in: `work`\n- Its changes **cannot be undone** in: `out`",
		"- Network: only a private loopback",
		"- Ended if it passes: 4GiB of memory, 1024 processes, or 10GiB on disk",
		"- [History](#history): kept for 7d, up to 1GiB in all",
		"- Description in each mode:",
		"## Named sandboxes",
		"## History",
	}, []string{unboundGap, undoGap, "mode and times", "has the network", "list of hosts can"})
}

func TestReviewPageTreatsAFallbackToBasicAsUnbound(t *testing.T) {
	checkReviewPage(t, fmt.Sprintf(stagedPolicy, `fallback = "basic"`), []string{
		"  - `write`: it can change every root. **Without namespaces it writes directly, and no pattern binds it there**",
		unboundGap + "\n  - `run_command`, without namespaces: every root",
		undoGap + "\n  - `run_command`, without namespaces: `work`",
	}, []string{"Without namespaces it is a stub"})
}

func TestReviewPageNamesNoGapOfTheBasicSandboxWhereItIsRefused(t *testing.T) {
	checkReviewPage(t, fmt.Sprintf(stagedPolicy, `fallback = "refuse"`), []string{
		"  - `readonly`: it changes no root, and what it writes in `work` is thrown away. Without namespaces it is a stub",
	}, []string{unboundGap, "runs in the basic sandbox"})
}

func TestReviewPageTellsHostsFromTheWholeNetwork(t *testing.T) {
	const fetch = `server "s" {}
sandbox "dev" { network = %s }
mode "readonly" { exec = "on" }
tool "fetch" {
  description = "Fetch."
  annotations { read_only = true }
  exec {
    argv    = ["curl"]
    sandbox = sandbox.dev
  }
}`
	const anywhere = "- A command that has the network can send anywhere whatever it can read:\n  - `fetch`"
	checkReviewPage(t, fmt.Sprintf(fetch, `["*.example.com"]`), []string{
		"- Network: a private loopback, and **these hosts**\n  - `*.example.com`",
		"- A command that has a list of hosts can send them whatever it can read, " +
			"and through them reach any site that they relay to or share a server with:\n  - `fetch`",
	}, []string{anywhere, "## History"})
	checkReviewPage(t, fmt.Sprintf(fetch, "true"), []string{"- Network: **yes**, the machine's", anywhere}, []string{"list of hosts can"})
}

func TestReviewPageSaysWhatCanBeUndoneAndWhatIsApproved(t *testing.T) {
	checkReviewPage(t, fmt.Sprintf(stagedPolicy, "")+`
tool "list_changes" {}
tool "undo_change" {}
tool "old_shell" { builtin = "run_command" }
tool "format" {
  description = "Format."
  approval    = "changes"
  exec {
    argv    = ["gofmt", "-w", "."]
    sandbox = sandbox.dev
    writes  = [root.work]
  }
}`, []string{
		"| `list_changes` | reads | reads |",
		"| `undo_change` | stub | writes |",
		"| `format` | stub | writes, if its changes are approved |",
		"- Lists the caller's own changes to: `work`",
		"- Where the mode writes them, undoes the caller's own changes to: `work`",
		"- An approval is the client's answer. The server cannot tell whether a person gave it.",
		undoGap + "\n  - `old_shell`: `work`",
	}, []string{"Unknown kind"})
}
