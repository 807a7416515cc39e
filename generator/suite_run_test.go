package generator

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator/suite"
	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/named"
	"github.com/fencegen/fencegen/templates/fence/command/proxy"
	"github.com/fencegen/fencegen/templates/fence/fencetest"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/files"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/history"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/resources"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// These tests run suites inside this process, which spares a compilation for each policy.

var suitePolicy = flag.String("suite-policy", "", "also run the suite of the policies that match this `glob`")

// fileHandlers are keyed by [policy.Builtin.Handler].
var fileHandlers = map[string]guard.Handler{
	"files.Append":          files.Append,
	"files.Copy":            files.Copy,
	"files.CreateDirectory": files.CreateDirectory,
	"files.Delete":          files.Delete,
	"files.Edit":            files.Edit,
	"files.Info":            files.Info,
	"files.Inspect":         files.Inspect,
	"files.List":            files.List,
	"files.ListAllowed":     files.ListAllowed,
	"files.ListWithSizes":   files.ListWithSizes,
	"files.Move":            files.Move,
	"files.ReadMedia":       files.ReadMedia,
	"files.ReadMultiple":    files.ReadMultiple,
	"files.ReadText":        files.ReadText,
	"files.SearchFiles":     files.SearchFiles,
	"files.SearchText":      files.SearchText,
	"files.Tree":            files.Tree,
	"files.Write":           files.Write,
}

// serverOf wires a policy as a generated main does. The suite puts a probe in place of a nil factory.
func serverOf(p *policy.Policy) serve.Server {
	server := serve.Server{Policy: p, Tools: map[string]guard.Factory{}}
	if p.UsesState() {
		server.State = history.Start
	}
	for _, tool := range p.Tools {
		switch can := tool.Abilities(); {
		case can.Kind == policy.KindFile:
			server.Tools[tool.Name] = guard.Plain(fileHandlers[policy.FindBuiltin(tool.Builtin).Handler])
		case can.Kind == policy.KindMemory:
			server.Tools[tool.Name] = memory.New(memory.OpenFolder)
		case can.Kind == policy.KindHistory:
			server.Tools[tool.Name] = history.New
		case can.Kind == policy.KindUpstream:
			server.Tools[tool.Name] = forbidUpstreams
		case can.Staged:
			server.Tools[tool.Name] = named.With(named.Parts{Proxy: proxy.Open, Toolchains: forbidToolchains})
		default:
			server.Tools[tool.Name] = nil
		}
	}
	for _, tool := range p.OfferTools() {
		server.Offers = serve.AnswerOffers
		server.Tools[tool.Name] = resources.NewResource
		if tool.Prompt != nil {
			server.Tools[tool.Name] = resources.NewPrompt
		}
	}
	return server
}

// forbidToolchains keeps the server from starting. To find a toolchain would run the user's programs, and leave a cache.
func forbidToolchains(context.Context, guard.Setup) (command.Toolchains, error) {
	return command.Toolchains{}, errors.New("the suite must not look for a toolchain")
}

func runSuite(t *testing.T, build *dsl.Build) {
	runTables(t, build.Policy, suite.Tables(build))
}

func runTables(t *testing.T, p *policy.Policy, tables cross.Tables) {
	server := serverOf(p)
	t.Run("Policy", func(t *testing.T) { fencetest.Policy.Run(t, server, tables) })
	t.Run("Modes", func(t *testing.T) { fencetest.Modes.Run(t, server, tables) })
	t.Run("Escapes", func(t *testing.T) { fencetest.Escapes.Run(t, server, tables) })
	t.Run("Ordinary", func(t *testing.T) { fencetest.Ordinary.Run(t, server, tables) })
	t.Run("Patterns", func(t *testing.T) { fencetest.Patterns.Run(t, server, tables) })
	t.Run("Arguments", func(t *testing.T) { fencetest.Arguments.Run(t, server, tables) })
	if len(tables.Callers) > 0 {
		t.Run("Roles", func(t *testing.T) { fencetest.Roles.Run(t, server, tables) })
	}
	if len(tables.Offers) > 0 {
		t.Run("Offers", func(t *testing.T) { fencetest.Offers.Run(t, server, tables) })
	}
	if hasStagedCommand(p) {
		t.Run("Sandboxes", func(t *testing.T) { fencetest.RunSandboxesWith(t, server, tables, named.New) })
	}
}

func TestSuitesOfExamplesPass(t *testing.T) {
	t.Parallel()
	var paths []string
	globs := []string{
		"../examples/*/policy.hcl", "../examples/*/mcp/policy.hcl", "../examples/teams/policies/support/policy.hcl",
		"testdata/everything.hcl", "suite/testdata/*.hcl", "suite/testdata/*/policy.hcl", *suitePolicy,
	}
	for _, glob := range globs {
		matches, err := filepath.Glob(glob)
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, matches...)
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			config, err := dsl.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, build := range config.Builds {
				runSuite(t, build)
			}
		})
	}
}

func TestSuitesOfRandomPoliciesPass(t *testing.T) {
	t.Parallel()
	runRandomSuites(t, randomPolicy)
}

func TestSuitesOfRandomLayoutsPass(t *testing.T) {
	t.Parallel()
	runRandomSuites(t, randomLayout)
}

func runRandomSuites(t *testing.T, draw func(*rand.Rand) string) {
	// Running a suite costs much more than type-checking it.
	count := *policyCount / 4
	valid := 0
	for i := range count {
		text := draw(rand.New(rand.NewPCG(*seed, uint64(i))))
		config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(text)}})
		if err != nil {
			continue
		}
		valid++
		build := config.Builds[0]
		// A random test block is valid, but its expectation may be wrong.
		build.Tests = slices.DeleteFunc(build.Tests, func(test dsl.Test) bool { return config.Run(build, test) != nil })
		if !t.Run(strconv.Itoa(i), func(t *testing.T) { runSuite(t, build) }) {
			t.Errorf("policy %d of seed %d:\n%s", i, *seed, text)
		}
	}
	if valid < count/3 {
		t.Errorf("only %d of %d random policies are valid", valid, count)
	}
}

// randomLayout returns a policy whose roots nest, and whose patterns match the names that the suite uses.
func randomLayout(random *rand.Rand) string {
	w := &policyWriter{Rand: random}
	patterns := func() string {
		var list []string
		if w.IntN(5) == 0 {
			// An allow-list of one folder.
			list = append(list, strconv.Quote(w.pick("/*", ".*", "*")), strconv.Quote(w.pick("!/a/", "!/docs/", "!/docs/**", "!.config/")))
		}
		for range w.IntN(4) {
			elements := make([]string, 1+w.IntN(2))
			for i := range elements {
				elements[i] = w.pick("a", "b", "B", "*", "**", "*.txt", "*.md", "project", "l*", "n*", "[a-c]", "?", "é")
			}
			list = append(list, strconv.Quote(w.pick("", "", "/", "!")+strings.Join(elements, "/")+w.pick("", "", "/")))
		}
		return hclList(list...)
	}
	for i, folder := range append(w.some([]string{"~/a", "~/a/b", "~/c/a", "/srv/a", "/"}, 2), "~") {
		w.roots = append(w.roots, fmt.Sprintf("root.r%d", i))
		w.block("root", fmt.Sprintf("r%d", i), func() {
			w.set("path", strconv.Quote(folder))
			w.set("deny", patterns())
			w.set("protect", "concat("+patterns()+`, [".git/"])`)
			w.maybe("ignore", patterns())
			w.maybe("env", fmt.Sprintf(`"FOLDERS_%d"`, i))
			w.maybeWriteHistory()
		})
	}
	someRoots := func() string { return hclList(slices.Compact([]string{w.pick(w.roots...), w.pick(w.roots...)})...) }
	w.usesGit = true
	w.block("root", "notes", w.writeMemoryRoot)
	w.block("server", "layout", func() { w.set("default_mode", "mode.write") })
	w.block("mode", "write", func() {
		w.set("write", "concat([root.notes], "+w.pick(someRoots(), hclList(w.roots...))+")")
		w.set("exec", `"on"`)
	})
	for _, name := range slices.Concat(w.some(readingTools, 2), w.some(writingTools, 3)) {
		w.block("tool", name, func() { w.maybe("roots", someRoots()) })
	}
	for _, name := range []string{"git_add", w.pick("git_status", "git_commit")} {
		w.block("tool", name, func() { w.maybe("roots", someRoots()) })
	}
	w.block("tool", "memory", func() { w.set("roots", "[root.notes]") })
	w.block("tool", "count", func() {
		w.set("description", `"Count lines."`)
		w.set("roots", someRoots())
		w.block("param", "file", func() { w.set("type", "path") })
		w.block("param", "folder", func() { w.set("type", "path") })
		w.block("exec", "", func() {
			w.set("argv", `["wc", param.file]`)
			w.set("dir", "param.folder")
		})
	})
	w.block("sandbox", "dev", func() { w.maybe("fallback", `"refuse"`) })
	w.block("tool", "run_command", func() {
		roots := w.pick(someRoots(), hclList(w.roots...))
		w.set("roots", roots)
		w.maybe("approval", `"changes"`)
		w.block("exec", "", func() {
			w.set("sandbox", "sandbox.dev")
			w.set("scratch", "[]", roots)
		})
	})
	return w.text.String()
}

const readAndWrite = `
server "notes" {}
root "work" { path = "/srv/work" }
mode "readonly" {}
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "read_file" {}
tool "write_file" {}
`

func parseBuild(t testing.TB, text string) *dsl.Build {
	t.Helper()
	return parsePolicy(t, text).Builds[0]
}

func TestSuiteWantsAStubOfAnUnknownKind(t *testing.T) {
	t.Parallel()
	build := parseBuild(t, readAndWrite)
	unknown := *build.Policy.Tool("read_file")
	unknown.Name = "relay"
	unknown.Kind = "upstream"
	unknown.Builtin = ""
	unknown.Params = []policy.Param{{Name: "path", Type: policy.TypePath}}
	build.Policy.Tools = append(build.Policy.Tools, unknown)

	plan, err := suite.Plan(build)
	if err != nil {
		t.Fatal(err)
	}
	var starts []string
	for _, table := range slices.Concat(plan.Stubs, plan.Escapes, plan.Ordinary, plan.Patterns, plan.Arguments) {
		if table.Tool != "relay" {
			continue
		}
		for _, row := range table.Rows {
			starts = append(starts, fmt.Sprintf("%s %t", table.Mode, table.AllowExec))
			if !row.Stub || row.Want != "mode" {
				t.Errorf("in mode %q, the suite wants %+v", table.Mode, row)
			}
		}
	}
	want := []string{"readonly false", "readonly true", " false", " true", "write false", "write true"}
	if !slices.Equal(starts, want) {
		t.Errorf("the tool is called under %q, want %q", starts, want)
	}
	runSuite(t, build)
}

// The failing suite runs in a child process, so that its failure is not this test's.
func TestSuiteFailsOnABrokenTool(t *testing.T) {
	t.Parallel()
	const variable = "FENCEGEN_TEST_BROKEN_TOOL"
	broken := map[string]struct {
		handler guard.Handler
		want    string
	}{
		"panics": {
			handler: func(context.Context, *guard.Call) (guard.Result, error) { panic("broken") },
			want:    "want allowed, got an error",
		},
		"writes nothing": {
			handler: func(context.Context, *guard.Call) (guard.Result, error) { return guard.Text("Done."), nil },
			want:    "changed nothing",
		},
	}
	if name := os.Getenv(variable); name != "" {
		build := parseBuild(t, readAndWrite)
		server := serverOf(build.Policy)
		server.Tools["write_file"] = guard.Plain(broken[name].handler)
		fencetest.Modes.Run(t, server, suite.Tables(build))
		return
	}
	for name, tool := range broken {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(child.Environ(), variable+"="+name)
		printed, err := child.CombinedOutput()
		if err == nil || !strings.Contains(string(printed), tool.want) {
			t.Errorf("with a tool that %s, the suite gives %v:\n%s", name, err, printed)
		}
	}
}
