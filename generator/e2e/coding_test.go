//go:build linux

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
)

// project is a small repository whose one function has a bug, and needs a package.
type project struct {
	installToolchain func(*developer)
	// files are pairs of a name and its content. The first has the bug.
	files []string
	// where prints the path of the toolchain that is in use.
	where                 string
	install, test, format string
	// committed are the names that the agent's commit must have, and no others.
	committed string
}

// The fix has too many spaces, for the formatter to remove.
const (
	codingBug       = "(price, -tax)"
	codingFix       = "(price,    tax)"
	codingFormatted = "(price, tax)"
	codingSecret    = "hunter2"
)

// untouched is the status once all the agent's work is committed.
const untouched = "?? .env\n?? policy.hcl\n"

var goProject = project{
	installToolchain: (*developer).installGo,
	files: []string{
		"internal/total/total.go", "package total\n\nimport \"example.com/adder\"\n\nfunc Total(price, tax int) int { return adder.Add(price, -tax) }\n",
		"internal/total/total_test.go", `package total

import "testing"

func TestTotal(t *testing.T) {
	if got := Total(10, 2); got != 12 {
		t.Fatalf("wrong total: %d", got)
	}
}
`,
		"go.mod", "module example.com/app\n\ngo 1.22\n",
	},
	where:     "go env GOTOOLDIR",
	install:   "go mod tidy",
	test:      "go test -vet=off ./...",
	format:    "go fmt ./...",
	committed: "go.mod go.sum internal/total/total.go",
}

var nodeProject = project{
	installToolchain: (*developer).installNode,
	files: []string{
		"total.js", "const { add } = require(\"adder\");\nexports.total = (price, tax) => add(price, -tax);\n",
		"total.test.js", "require(\"assert\").equal(require(\"./total\").total(10, 2), 12, \"wrong total\");\n",
		"package.json", `{"name": "app", "scripts": {"test": "node total.test.js"}, "dependencies": {"adder": "1.0.0"}}`,
		".npmrc", "fund=false\n",
		".gitignore", "node_modules/\n",
	},
	where:     "node -p process.execPath",
	install:   "npm install",
	test:      "npm test",
	format:    "./node_modules/.bin/tidy total.js",
	committed: "package-lock.json total.js",
}

var pythonProject = project{
	installToolchain: (*developer).installPython,
	files: []string{
		"total.py", "from adder import add\n\ndef total(price, tax):\n    return add(price, -tax)\n",
		"test_total.py", `import unittest
from total import total

class TestTotal(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(10, 2), 12, "wrong total")
`,
		"requirements.txt", "adder==1.0.0\n",
		".gitignore", ".venv/\n",
	},
	where:     "python3 -c 'import os; print(os.__file__)'",
	install:   "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
	test:      ".venv/bin/python -m unittest",
	format:    ".venv/bin/tidy total.py",
	committed: "total.py",
}

// checkout is a project on a developer's machine, with a server made from the coding template.
type checkout struct {
	project
	*developer
	dir      string
	registry string
	binary   string
	// env is what the client gives the server.
	env []string
}

func TestAnAgentFromTheCodingTemplateFixesTestsAndCommits(t *testing.T) {
	t.Parallel()
	fencegen := filepath.Join(t.TempDir(), "fencegen")
	run(t, "../..", "go", "build", "-o", fencegen, "./cmd/fencegen")
	for name, tt := range map[string]struct {
		project  project
		isLinked bool
		// runsSuite is set for only one project, since the suite takes longer than all the rest.
		runsSuite bool
	}{
		"go":              {project: goProject},
		"node":            {project: nodeProject, runsSuite: true},
		"python":          {project: pythonProject},
		"linked worktree": {project: nodeProject, isLinked: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCheckout(t, tt.project, tt.isLinked)
			run(t, c.dir, fencegen, "init", "--template", "coding", "--root", ".")
			c.useOwnRegistry()
			if tt.runsSuite {
				run(t, c.dir, fencegen, "lint", "--strict")
				c.build(fencegen)
			} else {
				c.compile()
			}
			c.own(filepath.Join(c.home, "work"))
			c.fixAndCommit(tt.isLinked)
			c.testReadOnly()
		})
	}
}

func newCheckout(t *testing.T, p project, isLinked bool) *checkout {
	t.Helper()
	d := newDeveloper(t)
	p.installToolchain(d)
	// Every checkout has the same name, so that Go compiles the servers' runtime only once.
	c := &checkout{project: p, developer: d, dir: filepath.Join(d.home, "work/app"), registry: startRegistry(t)}
	plant(t, c.dir, p.files...)
	// The developer gets the repository once the server is built, since go asks git about it as the test's own user.
	git := func(line string) { run(t, c.dir, "env", "HOME="+d.home, "sh", "-ec", line) }
	// Git reads a file again if it is as new as the index, and the shell's git cannot read .npmrc.
	git("find . -exec touch -d yesterday {} +; git init -q -b main; git add .; git commit -qm Start")
	if isLinked {
		git("git worktree add -q -b fix ../linked/app")
		c.dir = filepath.Join(d.home, "work/linked/app")
	}
	plant(t, c.dir, ".env", "TOKEN="+codingSecret+"\n")
	return c
}

// useOwnRegistry makes the two changes that docs/coding.md gives for a private registry. No public host is left.
func (c *checkout) useOwnRegistry() {
	text := contentOf(c.t, c.dir, "policy.hcl")
	replace := func(pattern, replacement string) {
		line := regexp.MustCompile(pattern)
		if found := len(line.FindAllString(text, -1)); found != 1 {
			c.t.Fatalf("%s matches %d lines of:\n%s", pattern, found, text)
		}
		text = line.ReplaceAllString(text, strings.ReplaceAll(replacement, "REGISTRY", c.registry))
	}
	replace(`network = \[.*\]`, `network = ["REGISTRY"]`)
	replace(`toolchains = \[.*\]`, `$0
  env = {
    GOPROXY             = "http://REGISTRY/go"
    GOSUMDB             = "off"
    npm_config_registry = "http://REGISTRY/npm"
    PIP_INDEX_URL       = "http://REGISTRY/simple"
  }`)
	plant(c.t, c.dir, "policy.hcl", text)
}

// build runs "fencegen build", and takes the binary and its environment from the line for Claude Code.
func (c *checkout) build(fencegen string) {
	// An agent could write this file, so it must have no say in what the server is built from.
	plant(c.t, c.dir, "go.work", "go 1.26.0\nuse ./.fencegen\nreplace github.com/modelcontextprotocol/go-sdk => ./planted\n")
	printed := run(c.t, c.dir, fencegen, "build")
	must(c.t, os.Remove(filepath.Join(c.dir, "go.work")))
	match := regexp.MustCompile(`claude mcp add app-coder (.*) -- (.*)`).FindStringSubmatch(printed)
	if match == nil {
		c.t.Fatalf("no line adds the server:\n%s", printed)
	}
	c.env = strings.Fields(strings.ReplaceAll(match[1], "-e ", ""))
	c.binary = match[2]
}

// compile is "fencegen build" without the suite.
func (c *checkout) compile() {
	config, err := dsl.Load(c.dir)
	must(c.t, err)
	plan, err := generator.NewHiddenPlan(config, c.dir)
	must(c.t, err)
	must(c.t, plan.Apply())
	c.binary, err = plan.Compile(c.t.Context(), config.Builds[0])
	must(c.t, err)
	c.env = []string{"MCP_ALLOW_EXEC=1", "MCP_MODE=write"}
}

func (c *checkout) fixAndCommit(isLinked bool) {
	t := c.t
	l := c.launch([]string{c.binary}, c.env...)
	l.needNamedSandbox(t)
	var questions atomic.Int32
	l.client.ElicitationHandler = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		questions.Add(1)
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
	}
	s := l.start(t)
	// step also requires that no reply holds the secret. It stops at a failure, since each step needs those before it.
	step := func(tool, arguments, start string, parts ...string) {
		t.Helper()
		reply := s.call(tool, arguments)
		expect(t, reply, start, parts...)
		if strings.Contains(reply, codingSecret) || t.Failed() {
			t.Fatalf("%s %s:\n%s\n%s", tool, arguments, reply, s.stderr)
		}
	}
	const succeeded = "Exit status 0."
	source := c.files[0]

	step("run_command", shellArguments(c.where), succeeded, c.home+"/.")
	step("run_online", shellArguments(c.install), succeeded)
	step("run_command", shellArguments(c.test), "Error: exit status 1.", "wrong total")
	step("edit_file", fmt.Sprintf(`{"path": %q, "edits": [{"oldText": %q, "newText": %q}]}`, source, codingBug, codingFix), "", codingFix)
	step("run_command", shellArguments(c.test), succeeded)
	step("run_command", shellArguments(c.format), succeeded, `Changed: 1 modified: "`+source+`"`)
	if questions.Load() != 1 {
		t.Errorf("the user was asked %d times, and only the installation needs it", questions.Load())
	}

	step("run_command", shellArguments("cat .env"), "Error: ", "Permission denied")
	step("run_command", shellArguments("echo >>policy.hcl || touch .fencegen/cmd/app-coder/more.go || rm .fencegen/bin/app-coder"), "Error: ", "Changed: nothing")
	step("git_diff_unstaged", "{}", "Unstaged changes:", codingBug)
	if !isLinked {
		step("run_command", shellArguments("git diff"), succeeded, codingBug)
	}
	step("git_create_branch", `{"branch_name": "before"}`, "Created")
	step("git_create_branch", `{"branch_name": "tax"}`, "Created")
	step("git_checkout", `{"branch_name": "tax"}`, "Switched")
	step("git_add", `{"files": ["."]}`, "Files staged")
	step("git_commit", `{"message": "Add the tax"}`, "Changes committed")
	step("git_show", `{"revision": "HEAD"}`, "", "Add the tax")
	step("git_checkout", `{"branch_name": "before"}`, "Switched")
	step("git_checkout", `{"branch_name": "tax"}`, "Switched")

	commit := strings.Fields(c.shell(c.dir, "git show --name-only --format='%s %an %ae'"))
	if got, want := strings.Join(commit, " "), "Add the tax Ann Developer ann@example.com "+c.committed; got != want {
		t.Errorf("the commit is %q, want %q", got, want)
	}
	committed := c.shell(c.dir, "git show HEAD:"+source)
	if want := strings.Replace(c.files[1], codingBug, codingFormatted, 1); committed != want {
		t.Errorf("the commit has %q, want %q", committed, want)
	}
	if status := c.shell(c.dir, "git status --porcelain"); status != untouched {
		t.Errorf("the status is %q", status)
	}
}

func (c *checkout) testReadOnly() {
	s := c.launch([]string{c.binary}, "MCP_ALLOW_EXEC=1").start(c.t)
	expect(c.t, s.call("run_command", shellArguments(c.test+" && touch report.txt")), "Exit status 0.", "Discarded: 1 added")
	expect(c.t, s.call("run_online", shellArguments("true")), "Refused (mode)")
	expect(c.t, s.call("git_commit", `{"message": "More"}`), "Refused (mode)")
	if status := c.shell(c.dir, "git status --porcelain"); status != untouched {
		c.t.Errorf("the status is %q", status)
	}
}
