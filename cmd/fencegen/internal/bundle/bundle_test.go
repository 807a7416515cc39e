package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBundle(t *testing.T, goos, source string) (*Bundle, error) {
	t.Helper()
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(source)}})
	must(t, err)
	return New(config.Builds[0].Policy, Target{OS: goos, Arch: "arm64"})
}

// bundleOf returns the bundle of a server named notes with the given blocks.
func bundleOf(t *testing.T, goos, blocks string) *Bundle {
	t.Helper()
	b, err := newBundle(t, goos, "server \"notes\" {}\n"+blocks)
	must(t, err)
	return b
}

// block writes a block with one attribute on each line.
func block(header string, lines ...string) string {
	return header + " {\n" + strings.Join(lines, "\n") + "\n}\n"
}

// command writes a tool with the given attributes in its exec block.
func command(name string, attributes ...string) string {
	return block(`tool "`+name+`"`, `description = "Run."`, block("exec", attributes...), "annotations { read_only = true }")
}

const (
	commandsOn    = "mode \"readonly\" { exec = \"on\" }\n"
	commandsOptIn = "mode \"readonly\" { exec = \"opt_in\" }\n"
)

func TestVersionIsSemantic(t *testing.T) {
	for written, want := range map[string]string{
		"1.2.3":           "1.2.3",
		"v1.2":            "1.2.0",
		"3":               "3.0.0",
		"1.0.0-rc.1+b.42": "1.0.0-rc.1+b.42",
		"nightly":         "",
		"1.2.3.4":         "",
		"2027.01.05":      "",
	} {
		b, err := newBundle(t, "darwin", block(`server "notes"`, `version = "`+written+`"`))
		switch {
		case want == "" && (err == nil || !strings.Contains(err.Error(), "semantic version")):
			t.Errorf("%s: got the error %v", written, err)
		case want != "" && (err != nil || b.manifest().Version != want):
			t.Errorf("%s: want %s, got %v and the error %v", written, want, b, err)
		}
	}
}

func TestPathsThatDependOnTheWorkingFolderAreRefused(t *testing.T) {
	for _, c := range []struct{ name, goos, blocks, refusal string }{
		{"a relative root", "darwin", `root "work" { path = "docs" }`, `Root work has the relative path "docs"`},
		{"a drive on macOS", "darwin", `root "work" { path = "C:/docs" }`, "Root work has the relative path"},
		{"a drive on Windows", "windows", `root "work" { path = "C:/docs" }`, ""},
		{"a relative root that is asked for", "darwin", block(`root "work"`, `path = "."`, `env = "WORK"`), ""},
		{"an audit log", "darwin", `audit { path = "audit.jsonl" }`, `"audit.jsonl" is relative`},
		{"an audit log at home", "darwin", `audit { path = "~/audit.jsonl" }`, ""},
		{"a program", "linux", commandsOn + command("run", `argv = ["./run.sh"]`), `"./run.sh" is relative`},
		{"a granted path", "linux", commandsOn + command("run", `argv = ["ls"]`, `read_paths = ["cache"]`), `"cache" is relative`},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := newBundle(t, c.goos, "server \"notes\" {}\n"+c.blocks)
			if c.refusal == "" {
				must(t, err)
			} else if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %s", err, c.refusal)
			}
		})
	}
}

func TestNotesSayWhatBecomesOfCommands(t *testing.T) {
	blocks := commandsOn + command("boxed", `argv = ["ls"]`) + command("free", `argv = ["ls"]`, "sandbox = false")
	const unconfined = "These tools run with no sandbox, and with all of the user's rights: free."
	for goos, want := range map[string][]string{
		"linux": {"These tools need programs that are not in the bundle: boxed, free.", unconfined},
		"darwin": {
			"Commands cannot be sandboxed on macOS, so these tools refuse every call: boxed.",
			"These tools need programs that are not in the bundle: free.",
			unconfined,
		},
	} {
		b := bundleOf(t, goos, blocks)
		if difference := cmp.Diff(want, b.notes()); difference != "" {
			t.Errorf("%s: %s", goos, difference)
		}
		if !strings.Contains(b.Summary(), want[0]) || !strings.Contains(b.manifest().LongDescription, "\n\n    "+want[0]+"\n") {
			t.Errorf("%s: the author is told %q, and the user %q", goos, b.Summary(), b.manifest().LongDescription)
		}
	}
}

func TestNotesSayThatRolesBindNothing(t *testing.T) {
	config, err := dsl.Load("../../../../examples/company")
	must(t, err)
	b := Bundle{policy: config.Builds[0].Policy, target: Target{OS: "linux"}}
	if !strings.Contains(b.Summary(), "Roles bind nothing") {
		t.Error(b.Summary())
	}
}

func TestToolsAreDescribedAsTheyWork(t *testing.T) {
	b := bundleOf(t, "darwin", `
root "work" { path = "~/work" }
mode "readonly" {}
mode "write" { write = [root.work] }
tool "delete_file" {}
tool "read_file" { description = "Costs $${HOME}." }
`)
	want := []tool{
		{Name: "delete_file", Description: "Delete a file, link or folder for good. There is no way to undo it."},
		{Name: "read_file", Description: "Costs ${HOME}."},
	}
	if difference := cmp.Diff(want, b.manifest().Tools); difference != "" {
		t.Error(difference)
	}
}

func TestPromptsAreListedIfAManifestCanStateThem(t *testing.T) {
	const topic = `param "topic" { type = string }`
	promptBlock := func(name string, lines ...string) string {
		return block(`prompt "`+name+`"`, append(lines, `description = "Ask."`)...)
	}
	plain := promptBlock("plain", topic, `text = "Explain ${param.topic}."`)
	want := []prompt{{Name: "plain", Description: "Ask.", Arguments: []string{"topic"}, Text: "Explain ${arguments.topic}."}}
	resource := "root \"work\" { path = \"~/work\" }\n" + block(`resource "docs"`, "root = root.work", `glob = "*.md"`, `description = "Docs."`)
	for name, other := range map[string]string{
		"nothing else":  "",
		"literal text":  promptBlock("other", topic, `text = "Say $${arguments.topic} of ${param.topic}."`),
		"a default":     promptBlock("other", block(`param "topic"`, "type = string", `default = "Go"`), `text = "${param.topic}?"`),
		"an attachment": resource + promptBlock("other", `text = "Read this."`, `attach = ["docs:///a.md"]`),
	} {
		t.Run(name, func(t *testing.T) {
			m := bundleOf(t, "darwin", plain+other).manifest()
			if difference := cmp.Diff(want, m.Prompts); difference != "" {
				t.Error(difference)
			}
			if m.HasOtherPrompts != (other != "") {
				t.Errorf("prompts_generated is %v", m.HasOtherPrompts)
			}
		})
	}
}

func TestArchiveHoldsTheManifestThePageAndTheBinary(t *testing.T) {
	input := filepath.Join(t.TempDir(), "input")
	must(t, os.WriteFile(input, []byte("one\r\n"), 0o600))
	for _, c := range []struct{ goos, platform, binary string }{
		{"darwin", "darwin", "server/notes"},
		{"windows", "win32", "server/notes.exe"},
	} {
		packed, err := bundleOf(t, c.goos, "").Pack(input, input)
		must(t, err)
		archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
		must(t, err)
		modes := map[string]fs.FileMode{}
		contents := map[string]string{}
		for _, file := range archive.File {
			content, err := fs.ReadFile(archive, file.Name)
			must(t, err)
			modes[file.Name] = file.Mode()
			contents[file.Name] = string(content)
		}
		if difference := cmp.Diff(map[string]fs.FileMode{"manifest.json": 0o644, "POLICY.md": 0o644, c.binary: 0o755}, modes); difference != "" {
			t.Errorf("%s: %s", c.goos, difference)
		}
		if contents["POLICY.md"] != "one\n" || contents[c.binary] != "one\r\n" {
			t.Errorf("%s: the page is %q and the binary %q", c.goos, contents["POLICY.md"], contents[c.binary])
		}
		var m struct {
			Server struct {
				EntryPoint string `json:"entry_point"`
			}
			Compatibility struct{ Platforms []string }
		}
		must(t, json.Unmarshal([]byte(contents["manifest.json"]), &m))
		if m.Server.EntryPoint != c.binary || !cmp.Equal(m.Compatibility.Platforms, []string{c.platform}) {
			t.Errorf("%s: the manifest has %+v", c.goos, m)
		}
	}
}
