package generator

import (
	"bytes"
	"flag"
	"go/format"
	"maps"
	"os"
	"path/filepath"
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

func TestOnlyNeededPackagesAreCopied(t *testing.T) {
	for example, want := range map[string]string{
		"file-tools": "capture command command/sandbox confine fencetest fencetest/cross files guard plaintext policy serve",
		"memory":     "capture confine fencetest fencetest/cross guard memory plaintext policy serve",
	} {
		var packages []string
		for name := range renderPolicy(t, "../examples/"+example) {
			if pkg, ok := strings.CutPrefix(filepath.ToSlash(filepath.Dir(name)), runtimeFolder+"/"); ok {
				packages = append(packages, pkg)
			}
		}
		if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(packages))), " "); got != want {
			t.Errorf("%s has %s, want %s", example, got, want)
		}
	}
}
