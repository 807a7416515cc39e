package main

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestEveryRowIsMeasuredAndChecked(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark is for Linux: it reads /proc, and compares paths with slashes")
	}
	binary, err := build(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tree := t.TempDir()
	for _, name := range []string{"net/http/server.go", "os/root_unix.go"} {
		path := filepath.Join(tree, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(wantedWord+strings.Repeat("\n// text", 5000)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, err := newFixture(t.TempDir(), tree)
	if err != nil {
		t.Fatal(err)
	}
	o := options{
		peers:  []*peer{{name: "a", argv: []string{binary}}, {name: "b", argv: []string{binary}}},
		only:   regexp.MustCompile("Start|KB|MB|List|Find|Search"),
		rounds: 1,
	}
	var table strings.Builder
	if err := compare(&table, o, files); err != nil || strings.Count(table.String(), "×) |\n") != 7 {
		t.Errorf("%v\n%s", err, &table)
	}

	files.small = "other"
	files.entries = []string{"other"}
	files.named = []string{"other"}
	files.holding = []string{"other"}
	for _, row := range []string{"Read 4", "List", "Find", "Search"} {
		o.only = regexp.MustCompile(row)
		if compare(&table, o, files) == nil {
			t.Errorf("%s takes a wrong reply", row)
		}
	}
}
