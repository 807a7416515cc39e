package show

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/fencegen/fencegen/dsl"
)

var update = flag.Bool("update", false, "rewrite the golden file")

const fixture = "testdata/team"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadFixture(t *testing.T) *dsl.Config {
	t.Helper()
	config, err := dsl.Load(fixture)
	must(t, err)
	return config
}

func parse(t testing.TB, text string) *dsl.Config {
	t.Helper()
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(text)}})
	must(t, err)
	return config
}

func output(t *testing.T, config *dsl.Config) string {
	t.Helper()
	var out strings.Builder
	must(t, Write(&out, config, ""))
	return out.String()
}

func firstBuild(t *testing.T, text string) build {
	t.Helper()
	var doc document
	must(t, json.Unmarshal([]byte(output(t, parse(t, text))), &doc))
	return doc.Builds[0]
}

// The golden file may gain keys, and a built-in's wording may change. Any other change needs a new formatVersion.
func TestFormat1(t *testing.T) {
	const golden = "testdata/format1.json"
	got := []byte(output(t, loadFixture(t)))
	if *update {
		must(t, os.WriteFile(golden, got, 0o666))
	}
	want, err := os.ReadFile(golden)
	must(t, err)
	if changes := diff.Diff(golden, want, "output", got); changes != nil {
		t.Errorf("%s", changes)
	}
}

func TestOutputIsTheSameInEveryCheckout(t *testing.T) {
	want := output(t, loadFixture(t))
	checkout := t.TempDir()
	must(t, os.CopyFS(checkout, os.DirFS("testdata")))
	// This one is as Windows saves it.
	names, err := filepath.Glob(filepath.Join(checkout, "*", "*.hcl"))
	must(t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		must(t, err)
		must(t, os.WriteFile(name, []byte("\uFEFF"+strings.ReplaceAll(string(data), "\n", "\r\n")), 0o666))
	}
	t.Setenv("HOME", checkout)
	t.Setenv("MCP_ROOTS", checkout)
	t.Setenv("API_TOKEN", "the value of a secret")
	config, err := dsl.Load(filepath.Join(checkout, "team"))
	must(t, err)
	if changes := diff.Diff("here", []byte(want), "elsewhere", []byte(output(t, config))); changes != nil {
		t.Errorf("%s", changes)
	}
}

func TestOnlyValuesOfParametersAreNull(t *testing.T) {
	configs := []*dsl.Config{loadFixture(t), parse(t, `server "bare" {}`)}
	examples, _ := filepath.Glob("../../examples/*/policy.hcl")
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, name := range examples {
		config, err := dsl.Load(name)
		must(t, err)
		configs = append(configs, config)
	}
	for _, config := range configs {
		for line := range strings.Lines(output(t, config)) {
			key, isNull := strings.CutSuffix(strings.Trim(line, " ,\n"), ": null")
			if isNull && key != `"default"` && key != `"example"` {
				t.Errorf("%s: %s is null", config.Server, key)
			}
		}
	}
}

func TestTextCannotSteerATerminal(t *testing.T) {
	const text = `server "s" { instructions = "a\u001b[2J\u009b\u202e\U000E0041 ##[error] <é>" }`
	const want = `"a\u001b[2J\u009b\u202e\udb40\udc41 ##\u005berror] <é>"`
	if printed := output(t, parse(t, text)); !strings.Contains(printed, want) {
		t.Errorf("want %s in:\n%s", want, printed)
	}
	if got := firstBuild(t, text).Server.Instructions; got != "a\x1b[2J\u009b\u202e\U000E0041 ##[error] <é>" {
		t.Errorf("a reader of JSON gets %q", got)
	}
}

func TestNumbersAreNotRounded(t *testing.T) {
	printed := output(t, parse(t, `
server "s" {}
mode "readonly" { exec = "on" }
tool "count" {
  description = "Count."
  param "n" {
    type    = integer
    default = 9007199254740993
    max     = 9007199254740995
  }
  exec { argv = ["seq", "--", "n=${param.n}"] }
}`))
	for _, want := range []string{`"default": 9007199254740993,`, `"max": 9007199254740995,`} {
		if !strings.Contains(printed, want) {
			t.Errorf("the output lacks %s", want)
		}
	}
}

func TestStatesFollowTheGuard(t *testing.T) {
	shown := firstBuild(t, `
server "s" {}
root "work" {
  path    = "/work"
  protect = ["/vendor/"]
  deny    = ["/private/"]
}
root "vendor" { path = "/work/vendor" }
root "private" { path = "/work/private" }
sandbox "dev" {}
mode "readonly" {}
mode "ask" { exec = "opt_in" }
mode "write" {
  write = [root.work, root.vendor]
  exec  = "on"
}
tool "read_text_file" {}
tool "write_file" {}
tool "test" {
  description = "Test."
  exec {
    argv    = ["make"]
    scratch = [root.work, root.private]
    sandbox = sandbox.dev
  }
}
tool "inside" {
  description = "Start in a denied folder."
  exec {
    argv = ["ls"]
    dir  = root.private
  }
}`)
	// Each entry has the state, the roots written and the scratch roots, for readonly, ask and write.
	want := map[string][]string{
		"read_text_file": {"live [] []", "live [] []", "live [] []"},
		"write_file":     {"stub [] []", "stub [] []", "live [work] []"},
		"test":           {"stub [] []", "opt_in [] [work]", "live [] [work]"},
		"inside":         {"stub [] []", "stub [] []", "stub [] []"},
	}
	if len(shown.Tools) != len(want) {
		t.Fatalf("there are %d tools", len(shown.Tools))
	}
	for _, tool := range shown.Tools {
		got := each(tool.States, func(s state) string { return fmt.Sprint(s.State, " ", s.Writes, s.Scratch) })
		if !slices.Equal(got, want[tool.Name]) {
			t.Errorf("%s is %q, want %q", tool.Name, got, want[tool.Name])
		}
	}
}

func TestEachKindOfSandboxAndStore(t *testing.T) {
	const commands = `
server "s" {}
mode "readonly" { exec = "on" }
sandbox "dev" { fallback = %q }
tool "ls" {
  description = "List."
  exec {
    argv    = ["ls"]
    sandbox = %s
  }
}`
	for _, fallback := range []string{"basic", "read_only", "refuse"} {
		got := firstBuild(t, fmt.Sprintf(commands, fallback, "sandbox.dev")).Tools[0].Exec.Sandbox
		if got.Kind != "named" || got.Fallback != fallback {
			t.Errorf("fallback %s gives %+v", fallback, got)
		}
	}
	basic := firstBuild(t, fmt.Sprintf(commands, "refuse", "true")).Tools[0].Exec.Sandbox
	if basic.Kind != "basic" || basic.Memory != 9007199254740991 {
		t.Errorf("the basic sandbox is %+v", basic)
	}

	for block, want := range map[string]store{
		`store "sqlite" { path = "/data/notes.db" }`: {Enabled: true, Kind: "sqlite", Path: "/data/notes.db"},
		`store "postgres" { dsn_env = "DSN" }`:       {Enabled: true, Kind: "postgres", DSNEnv: "DSN"},
	} {
		text := "server \"s\" {}\nroot \"notes\" {\nmount = \"/memories\"\n" + block + "\n}\ntool \"memory\" { roots = [root.notes] }"
		if got := firstBuild(t, text).Roots[0].Store; got != want {
			t.Errorf("%s gives %+v", block, got)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, tools := range []int{200, 2000} {
		var text strings.Builder
		text.WriteString("server \"s\" {}\nmode \"readonly\" {}\nmode \"write\" { write = [root.r0, root.r1] }\n")
		for i := range 10 {
			fmt.Fprintf(&text, "root \"r%d\" { path = \"/r%d\" }\n", i, i)
		}
		for i := range tools {
			fmt.Fprintf(&text, "tool \"t%d\" { builtin = \"write_file\" }\n", i)
		}
		config := parse(b, text.String())
		b.Run(fmt.Sprint(tools, " tools"), func(b *testing.B) {
			for b.Loop() {
				must(b, Write(io.Discard, config, ""))
			}
		})
	}
}
