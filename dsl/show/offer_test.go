package show

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheKeysOfOffersAreInEveryBuildOrInNone(t *testing.T) {
	const plain = `
server "s" {}
variable "folder" { default = "/work" }
root "work" { path = var.folder }
tool "read_file" {}
environment "dev" {}
environment "prod" {}
`
	for _, key := range []string{`"resources"`, `"prompts"`, `"variables"`} {
		if strings.Contains(output(t, parse(t, plain)), key) {
			t.Errorf("a policy that has none has the key %s", key)
		}
	}

	config := parse(t, plain+`resource "docs" {
  root    = root.work
  glob    = "*.md"
  enabled = environment.name == "dev"
}`)
	var prod strings.Builder
	must(t, Write(&prod, config, "prod"))
	// One is the build's, and the other the root's.
	if count := strings.Count(prod.String(), `"resources": []`); count != 2 {
		t.Errorf("the build that lacks the resource has %d empty lists of them:\n%s", count, &prod)
	}
}

func TestOffersSayWhichRootsTheyReach(t *testing.T) {
	shown := firstBuild(t, `
server "s" {}
root "work" {
  path = "/work"
  deny = ["/private/"]
}
root "private" { path = "/work/private" }
root "spare" { path = "/spare" }
resource "docs" {
  root = root.work
  glob = "*.md"
}
resource "diary" {
  root = root.private
  glob = "*.md"
}
prompt "plain" {
  description = "Plain."
  text        = "Go."
}
prompt "fixed" {
  description = "Fixed."
  text        = "Go."
  attach      = ["DOCS:///${param.page}.md"]
  param "page" { type = string }
}
prompt "free" {
  description = "Free."
  text        = "Go."
  attach      = [param.uri]
  param "uri" { type = string }
}`)
	if diff := cmp.Diff([][]string{{"docs"}, {"diary"}, {}}, each(shown.Roots, func(r root) []string { return r.Resources })); diff != "" {
		t.Errorf("the resources of the roots: %s", diff)
	}
	if diff := cmp.Diff([]bool{false, true}, each(shown.Resources, func(r resource) bool { return r.Denied })); diff != "" {
		t.Errorf("the denied resources: %s", diff)
	}
	if diff := cmp.Diff([][]string{{}, {"docs"}, {"docs", "diary"}}, each(shown.Prompts, func(p prompt) []string { return p.Resources })); diff != "" {
		t.Errorf("the resources of the prompts: %s", diff)
	}
}

func TestAPromptAndAVariableCannotSteerATerminal(t *testing.T) {
	const text = `
server "s" {}
variable "motto" { default = "b\u009b\u202e ##[error]" }
tool "now" {
  description = "Tell the time."
  annotations { read_only = true }
  handler {}
}
prompt "p" {
  description = "d"
  text        = "a\u001b[2J\U000E0041 \"q\" \\n"
}`
	if printed := output(t, parse(t, text)); strings.ContainsAny(printed, "\x1b\u009b\u202e\U000E0041") || strings.Contains(printed, "##[") {
		t.Errorf("the output is not escaped: %q", printed)
	}
	shown := firstBuild(t, text)
	var motto string
	must(t, json.Unmarshal(shown.Variables[0].Value, &motto))
	if motto != "b\u009b\u202e ##[error]" || shown.Prompts[0].Text != "a\x1b[2J\U000E0041 \"q\" \\n" {
		t.Errorf("a reader of JSON gets %q and %q", motto, shown.Prompts[0].Text)
	}
}
