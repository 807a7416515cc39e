package generator

import (
	"bytes"
	"flag"
	"go/format"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/tools/txtar"

	"github.com/fencegen/fencegen/dsl"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(name, got, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(name)
	if err != nil || !bytes.Equal(toLF(want), got) {
		t.Errorf("%s differs (%v); if that is meant, run: go test ./generator -update\n%s", name, err, udiff.Unified("want", "got", string(want), string(got)))
	}
}

func renderPolicy(t *testing.T, path string) Files {
	t.Helper()
	config, err := dsl.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	files, err := render(config, "example.com/server")
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestGoldens(t *testing.T) {
	for name, path := range map[string]string{"file-tools": "../examples/file-tools", "everything": "testdata/everything.hcl"} {
		files := renderPolicy(t, path)
		var archive txtar.Archive
		for _, file := range slices.Sorted(maps.Keys(files)) {
			// One suite shows the form; the others are run, not read.
			if !strings.HasPrefix(file, runtimeFolder) && (name == "file-tools" || !strings.HasSuffix(file, "_test.go")) {
				archive.Files = append(archive.Files, txtar.File{Name: file, Data: files[file]})
			}
		}
		golden(t, "testdata/"+name+".golden", txtar.Format(&archive))
	}
}

func TestOutputIsStableAndFormatted(t *testing.T) {
	t.Parallel()
	policies, _ := filepath.Glob("../examples/*/policy.hcl")
	for _, path := range append(policies, "testdata/everything.hcl") {
		files := renderPolicy(t, path)
		if !maps.EqualFunc(files, renderPolicy(t, path), bytes.Equal) {
			t.Errorf("%s: two runs differ", path)
		}
		for name, content := range files {
			if !isGenerated(content) || bytes.Contains(content, []byte("github.com/fencegen")) {
				t.Errorf("%s: %s is not marked as generated, or names our module", path, name)
			}
			if formatted, err := format.Source(content); strings.HasSuffix(name, ".go") && (err != nil || !bytes.Equal(formatted, content)) {
				t.Errorf("%s: %s is not as gofmt leaves it (%v)", path, name, err)
			}
		}
	}
}

func TestAnImportGeneratesWhatItsValuesWould(t *testing.T) {
	const team = "../examples/teams/policies/payments"
	sources, err := dsl.ReadSources(team)
	if err != nil {
		t.Fatal(err)
	}
	own := regexp.MustCompile(`(?s)import "acme" \{.*?\}`).ReplaceAll(sources[0].Data, nil)
	own = bytes.ReplaceAll(own, []byte("import.acme."), []byte("local."))
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: append(own, sources[1].Data...)}})
	if err != nil {
		t.Fatal(err)
	}
	want, err := render(config, "example.com/server")
	if err != nil {
		t.Fatal(err)
	}
	got := renderPolicy(t, team)
	for name := range want {
		if !bytes.Equal(got[name], want[name]) {
			t.Errorf("%s differs:\n%s", name, got[name])
		}
	}
}

func TestAnUpstreamOverHTTPNeedsNoSandbox(t *testing.T) {
	config, err := dsl.Parse(withLock(`
		server "s" {}
		upstream "remote" {
		  http { url = "` + randomUpstreamURL + `" }
		}
		tool "theirs" {
		  upstream      = upstream.remote
		  upstream_tool = "their.tool"
		  annotations { read_only = true }
		}`))
	if err != nil {
		t.Fatal(err)
	}
	packages, err := runtimePackages(config)
	if err != nil || !slices.Contains(packages, "upstream") || slices.Contains(packages, "command/sandbox") || slices.Contains(packages, "upstream/survey") {
		t.Errorf("got %s, %v", packages, err)
	}
}

func TestOnlyNeededPackagesAreCopied(t *testing.T) {
	const (
		always = "capture confine fencetest fencetest/cross guard pipe plaintext policy secret serve toolschema "
		basic  = "command command/child command/sandbox "
		staged = basic + "command/named command/namespace command/namespace/inside command/stage history state "
		base   = `
			server "s" {}
			mode "readonly" {}
			mode "write" {
			  write = [root.work]
			  exec  = "on"
			}
			`
		plainRoot = base + "root \"work\" { path = \"/work\" }\n"
		shell     = "tool \"run_command\" {\n modes = [mode.write]\n exec { sandbox = sandbox.dev }\n annotations { read_only = false }\n }\n"
	)
	for source, extra := range map[string]string{
		plainRoot + `tool "write_file" {}`:                                                                                "files",
		plainRoot + `tool "run_command" {}`:                                                                               basic,
		plainRoot + shell + `sandbox "dev" {}`:                                                                            staged,
		plainRoot + shell + `sandbox "dev" { network = ["example.com"] }`:                                                 staged + "command/proxy",
		base + "root \"work\" {\n path = \"/work\"\n history {}\n }\n tool \"write_file\" {}":                             "files history state",
		base + "root \"work\" {\n path = \"/work\"\n mount = \"/memories\"\n }\n tool \"memory\" { roots = [root.work] }": "memory",
	} {
		path := filepath.Join(t.TempDir(), "policy.hcl")
		if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
			t.Fatal(err)
		}
		var packages []string
		for name := range renderPolicy(t, path) {
			if pkg, ok := strings.CutPrefix(filepath.ToSlash(filepath.Dir(name)), runtimeFolder+"/"); ok {
				packages = append(packages, pkg)
			}
		}
		got := slices.Compact(slices.Sorted(slices.Values(packages)))
		if want := slices.Sorted(strings.FieldsSeq(always + extra)); !slices.Equal(got, want) {
			t.Errorf("%s\nhas %s, want %s", source, got, want)
		}
	}
}
