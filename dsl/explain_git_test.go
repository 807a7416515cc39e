package dsl

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const codingTools = `server "s" {}
root "work" {
  path    = "/work"
  deny    = [".env"]
  protect = [".git/"]
  history {}
}
root "tools" { path = "/work/tools" }
sandbox "dev" { toolchains = ["node", "go"] }
sandbox "bare" {}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "git_log" {}
tool "git_add" {}
tool "git_checkout" {}
tool "eslint" {
  description = "d"
  roots       = [root.work]
  param "package" { type = path }
  exec {
    argv    = ["./node_modules/.bin/eslint"]
    dir     = param.package
    sandbox = sandbox.dev
  }
}
tool "relative" {
  description = "d"
  exec {
    argv    = ["tools/check"]
    dir     = root.work
    sandbox = sandbox.bare
  }
}
tool "absolute" {
  description = "d"
  exec {
    argv    = ["/work/check"]
    sandbox = sandbox.bare
  }
}
tool "installed" {
  description = "d"
  exec {
    argv    = ["/usr/bin/true"]
    dir     = root.work
    sandbox = sandbox.bare
  }
}
`

func TestExplainKnowsGitToolsAndPrograms(t *testing.T) {
	config, err := parseText(codingTools)
	if err != nil {
		t.Fatal(err)
	}
	const (
		bound     = "Git:     shows and stages no denied file, and runs nothing that the repository names"
		later     = "Note:    the repository, and the files that git finds in it, are checked when the call runs"
		noHistory = "History: has no entry for what a git tool changes in root work"
		onlyNamed = "Note:    only a named sandbox runs a program from a root that the mode writes; elsewhere the tool is a stub"
		bare      = "Sandbox: sandbox.bare, in which deny and protect bind it in every root"
		limits    = "Limits:  8GiB of memory, 1024 processes, 10GiB of disk"
		fallback  = "Note:    where namespaces cannot be had, it runs in the basic sandbox: no limits"
	)
	for name, c := range map[string]struct {
		tool    string
		args    policy.JSON
		verdict Verdict
		facts   []string
	}{
		"reads": {tool: "git_log", args: `{}`, verdict: Allowed, facts: []string{
			`Git:     works in the repository that holds "/work", in root work`,
			bound,
			"Git:     does not hide commit messages or what was committed under an allowed name, even if .git/ is denied",
			later,
		}},
		"stages": {tool: "git_add", args: `{"repo_path": "app", "files": ["a.go", "."]}`, verdict: Allowed, facts: []string{
			`Git:     works in the repository that holds "/work/app", in root work`,
			`Stages:  "/work/app/a.go", in root work`,
			`Stages:  "/work/app", in root work`,
			bound,
			"Git:     changes only git's own data, although .git/ is protected or denied",
			later,
			noHistory,
		}},
		"a denied file": {tool: "git_add", args: `{"repo_path": "app", "files": [".env"]}`, verdict: Refused, facts: []string{
			"Pattern: .env",
			`Reply:   Refused (path): ".env" is denied by the policy. Use another path inside "/work", "/work/tools", or ask the user.`,
		}},
		"switches": {tool: "git_checkout", args: `{"branch_name": "main"}`, verdict: Allowed, facts: []string{
			`Git:     works in the repository that holds "/work", in root work`,
			bound,
			"Git:     changes git's own data and the files of the work tree, and is refused if one of those files is protected or denied",
			later,
			noHistory,
		}},
		"dir and toolchains": {tool: "eslint", args: `{"package": "app"}`, verdict: Allowed, facts: []string{
			`Reads:   "/work/app", in root work`,
			`Runs:    ["./node_modules/.bin/eslint"]`,
			`Starts:  in "/work/app"`,
			"Program: is a file of root work, so whatever writes there chooses the code",
			onlyNamed,
			"Sandbox: sandbox.dev, in which deny and protect bind it in every root",
			"Sandbox: lets it read the toolchains for go, node, and on stdio the user's downloaded packages",
			"Sandbox: lets it write their caches, which last, and are neither judged nor undone",
			limits,
			fallback,
		}},
		"a program in a nested root": {tool: "relative", args: `{}`, verdict: Allowed, facts: []string{
			`Runs:    ["tools/check"]`,
			"Program: is a file of root tools, so whatever writes there chooses the code",
			bare, limits, fallback,
		}},
		"a program by its host path": {tool: "absolute", args: `{}`, verdict: Allowed, facts: []string{
			`Runs:    ["/work/check"]`,
			"Program: is a file of root work, so whatever writes there chooses the code",
			onlyNamed,
			bare, limits, fallback,
		}},
		"a program in no root": {tool: "installed", args: `{}`, verdict: Allowed, facts: []string{
			`Runs:    ["/usr/bin/true"]`,
			bare, limits, fallback,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := config.Explain(config.Builds[0], Nowhere, Test{Tool: c.tool, Mode: "write", Args: c.args})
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
