package generator

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// mergedPolicy has a verb for a root's rules, and one each for a first and a last tool.
const mergedPolicy = `server "s" {}
root "work" {
  path = "/work"
  %s
}
sandbox "box" {}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
%s
tool "read_file" {}
tool "list" {
  description = "List."
  exec { argv = ["ls"] }
}
%s
environment "dev" {}
environment "prod" {}
`

var addedPatterns = map[string]struct{ before, after string }{
	"a first pattern":     {before: "", after: `deny = ["*.key"]`},
	"a further pattern":   {before: `protect = ["a"]`, after: `protect = ["a", "b"]`},
	"a first preset":      {before: "", after: "ignore = preset.clutter"},
	"a further preset":    {before: "deny = preset.secrets", after: "deny = concat(preset.secrets, preset.clutter)"},
	"a pattern only once": {before: "", after: `deny = environment.name == "dev" ? ["*.key"] : []`},
}

var addedTools = map[string]string{
	"a built-in":           `tool "write_file" {}`,
	"a tool only in dev":   `tool "write_file" { enabled = environment.name == "dev" }`,
	"a tool with approval": `tool "delete_file" { approval = true }`,
	"a shell":              `tool "run_command" {}`,
	"a command with the network": `tool "fetch" {
  description = "Fetch."
  annotations { read_only = true }
  exec {
    argv    = ["curl"]
    network = true
  }
}`,
	"a shell in a named sandbox": `tool "run_command" {
  exec {
    sandbox = sandbox.box
    scratch = [root.work]
  }
}`,
	"a resource": `resource "docs" {
  root = root.work
  glob = "*.md"
}`,
	"a prompt only in dev": `prompt "ask" {
  description = "Ask."
  text        = "Go."
  enabled     = environment.name == "dev"
}`,
	"a handler": `tool "check" {
  description = "Check."
  handler {}
  annotations { read_only = true }
}`,
}

// Git must not only merge the pages, but also get the page that generate would write for the merged policy.
func TestPagesMergeWhenOneBranchAddsAToolAndAnotherAPattern(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	page := func(rules, firstTool, lastTool string) string {
		return pageOf(t, parsePolicy(t, fmt.Sprintf(mergedPolicy, rules, firstTool, lastTool)))
	}
	for patternName, rules := range addedPatterns {
		for toolName, tool := range addedTools {
			base := page(rules.before, "", "")
			withPattern := page(rules.after, "", "")
			if mergeInGit(t, base, withPattern, page(rules.before, tool, "")) != page(rules.after, tool, "") {
				t.Errorf("%s does not merge with %s at the top", patternName, toolName)
			}
			if mergeInGit(t, base, withPattern, page(rules.before, "", tool)) != page(rules.after, "", tool) {
				t.Errorf("%s does not merge with %s at the bottom", patternName, toolName)
			}
		}
	}
}

// mergeInGit returns git's merge of two changes to a text, with any conflicts marked in it.
func mergeInGit(t *testing.T, base, ours, theirs string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	git := exec.Command("git", "merge-file", "--stdout", "ours", "base", "theirs")
	git.Dir = dir
	merged, err := git.CombinedOutput()
	if err != nil && !strings.Contains(string(merged), "<<<<<<<") {
		t.Fatalf("%v\n%s", err, merged)
	}
	return string(merged)
}
