//go:build linux

package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// mergePolicy has comments that an addition takes the place of. They are far enough apart for git to merge the policy itself.
const mergePolicy = `
server "desk" {}

root "work" {
  path = "/srv/work"
  deny = concat(preset.secrets, [
    "private/",
    # deny
    "*.bak",
  ])

  # protect
}

# middle root

root "docs" {
  path = "/srv/docs"
  # other deny
}

# last root

mode "readonly" {}

mode "write" {
  write = [root.work]
}

tool "read_text_file" {}

# middle tool

tool "write_file" {}

# last tool

test "secrets stay secret" {
  tool   = tool.read_text_file
  args   = { path = ".env" }
  expect = "refused"
}

# environments
`

// policyEdit replaces text in the policy.
type policyEdit struct {
	from string
	to   string
}

func (e policyEdit) applyTo(t *testing.T, policy string) string {
	t.Helper()
	if !strings.Contains(policy, e.from) {
		t.Fatalf("the policy has no %q", e.from)
	}
	return strings.ReplaceAll(policy, e.from, e.to)
}

// newRepository returns a git repository in which a policy and its output are committed.
func newRepository(t *testing.T, policy string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		lacking(t, "git")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	repo := folder(t, "policy.hcl", policy)
	typed(t, repo, "git init -q -b main && git config user.name Test && git config user.email test@example.com")
	typed(t, repo, "fencegen generate && git add -A && git commit -qm base")
	return repo
}

func handlerTool(name string) string {
	return "tool \"" + name + "\" {\n  description = \"Count.\"\n  handler {}\n  annotations { read_only = true }\n}"
}

// The first Go tool brings handlerstest, which has a copy of the roots. Git cannot put another branch's pattern in a file that the branch lacks.
func TestAMergeWithTheFirstGoToolLeavesOnlyHandlerstestOutdated(t *testing.T) {
	repo := newRepository(t, mergePolicy)
	for branch, edit := range map[string]policyEdit{
		"tool":    {from: "# last tool", to: handlerTool("count")},
		"pattern": {from: "# deny", to: `"*.sqlite",`},
	} {
		typed(t, repo, "git switch -q -c "+branch+" main")
		plant(t, repo, "policy.hcl", edit.applyTo(t, mergePolicy))
		typed(t, repo, "fencegen generate && git add -A && git commit -qm change")
	}
	typed(t, repo, "git switch -q tool && git merge --no-edit pattern")
	typed(t, repo, "! fencegen generate --check")
	changed := typed(t, repo, "fencegen generate && git diff --name-only")
	expectSame(t, "what is generated anew", strings.TrimSpace(changed), "handlers/handlerstest/handlerstest.gen.go")
}

func TestUnrelatedChangesMerge(t *testing.T) {
	edits := map[string]policyEdit{
		"a tool":             {from: "# last tool", to: `tool "list_directory_with_sizes" {}`},
		"another tool":       {from: "# middle tool", to: `tool "edit_file" {}`},
		"a tool on one root": {from: "# middle tool", to: `tool "move_file" { roots = [root.work] }`},
		"a tool in Go":       {from: "# last tool", to: handlerTool("count")},
		"a pattern":          {from: "# deny", to: `"*.sqlite",`},
		"a first pattern":    {from: "# other deny", to: `deny = ["drafts/"]`},
		"a protected name":   {from: "# protect", to: `protect = ["config.yaml"]`},
		"a root":             {from: "# last root", to: `root "data" { path = "/srv/data" }`},
		"another root":       {from: "# middle root", to: `root "logs" { path = "/srv/logs" }`},
		"an approval":        {from: `tool "write_file" {}`, to: `tool "write_file" { approval = true }`},
	}
	pairs := [][2]string{
		{"a tool", "a pattern"},
		{"a tool", "a first pattern"},
		{"another tool", "a protected name"},
		{"a tool in Go", "a pattern"},
		{"a tool", "another tool"},
		{"a tool", "a tool on one root"},
		{"a root", "another root"},
		{"a root", "a tool"},
		{"a root", "a pattern"},
		{"a pattern", "a first pattern"},
		{"a pattern", "an approval"},
	}
	const twoBuilds = "environment \"dev\" {}\nenvironment \"prod\" { modes = [mode.readonly] }"
	for name, start := range map[string]struct {
		environments string
		hasGoTool    bool
	}{
		"one build":                 {},
		"two builds":                {environments: twoBuilds},
		"one build with a Go tool":  {hasGoTool: true},
		"two builds with a Go tool": {environments: twoBuilds, hasGoTool: true},
	} {
		t.Run(name, func(t *testing.T) {
			base := policyEdit{from: "# environments", to: start.environments}.applyTo(t, mergePolicy)
			if start.hasGoTool {
				base = policyEdit{from: `tool "read_text_file" {}`, to: handlerTool("add") + "\n\n" + `tool "read_text_file" {}`}.applyTo(t, base)
			}
			repo := newRepository(t, base)
			branches := map[string]string{}
			for name, edit := range edits {
				branches[name] = strings.ReplaceAll(name, " ", "-")
				typed(t, repo, "git switch -q -c "+branches[name]+" main")
				plant(t, repo, "policy.hcl", edit.applyTo(t, base))
				typed(t, repo, "fencegen generate && git add -A && git commit -qm change")
			}
			for _, pair := range pairs {
				if pair[0] == "a tool in Go" && !start.hasGoTool {
					continue // The first Go tool has a test of its own.
				}
				t.Run(pair[0]+" and "+pair[1], func(t *testing.T) {
					typed(t, repo, "git reset -q --hard && git switch -q --detach "+branches[pair[0]])
					typed(t, repo, "git merge --no-edit "+branches[pair[1]])
					want := edits[pair[1]].applyTo(t, edits[pair[0]].applyTo(t, base))
					if got := contentOf(t, repo, "policy.hcl"); got != want {
						t.Fatalf("the merged policy lacks a change:\n%s", got)
					}
					typedQuietly(t, repo, "fencegen generate --check")
				})
			}
		})
	}
}

func TestARenameIsASmallChange(t *testing.T) {
	const mostLines = 40
	base := example(t, "file-tools")
	repo := newRepository(t, base)
	for name, edits := range map[string][]policyEdit{
		"a root": {{from: `root "work"`, to: `root "workspace"`}, {from: "root.work", to: "root.workspace"}},
		"a mode": {{from: `mode "write"`, to: `mode "edit"`}, {from: "mode.write", to: "mode.edit"}},
		"a tool": {{from: `tool "read_file" {}`, to: `tool "cat" { builtin = "read_file" }`}},
	} {
		policy := base
		for _, edit := range edits {
			policy = edit.applyTo(t, policy)
		}
		plant(t, repo, "policy.hcl", policy)
		typed(t, repo, "fencegen generate && git add -A")
		added := strings.Count(typed(t, repo, "git diff --cached --output-indicator-new='>' -- ':!policy.hcl'"), "\n>")
		t.Logf("renaming %s:%s", name, typed(t, repo, "git diff --cached --shortstat -- ':!policy.hcl'"))
		if added == 0 || added > mostLines {
			t.Errorf("renaming %s changes %d generated lines, want 1 to %d", name, added, mostLines)
		}
	}
}

func TestGitHubCollapsesOnlyWhatNeedsNoReview(t *testing.T) {
	repo := newRepository(t, example(t, "file-tools"))
	for name, want := range map[string]string{
		"internal/fence/guard/chain.go":             "set",
		"internal/fence/command/sandbox/sandbox.go": "set",
		"internal/fence/manifest.json":              "set",
		"cmd/file-tools/suite_test.go":              "set",
		// GitHub would collapse these for their first line, were the attribute only left unspecified.
		"cmd/file-tools/policy.go":   "false",
		"cmd/file-tools/main.go":     "false",
		"POLICY.md":                  "unspecified",
		"policy.hcl":                 "unspecified",
		"cmd/file-tools/own_test.go": "unspecified",
	} {
		expect(t, typed(t, repo, "git check-attr --cached linguist-generated "+name), name+": linguist-generated: "+want+"\n")
	}
}
