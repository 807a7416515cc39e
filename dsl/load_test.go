package dsl

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func sourceNames(sources []Source) []string {
	var names []string
	for _, source := range sources {
		names = append(names, source.Name)
	}
	return names
}

func TestReadSourcesFS(t *testing.T) {
	half := &fstest.MapFile{Data: make([]byte, MaxSize/2)}
	fsys := fstest.MapFS{
		"policy.hcl":         {},
		"mcp/policy.hcl":     {},
		"mcp/a.policy.hcl":   {},
		"mcp/other.hcl":      {},
		"empty/README.md":    {},
		"full/a.policy.hcl":  half,
		"full/b.policy.hcl":  half,
		"large/a.policy.hcl": half,
		"large/b.policy.hcl": half,
		"large/c.policy.hcl": {Data: []byte("#")},
	}
	for name, want := range map[string][]string{
		".":             {"policy.hcl"},
		"mcp":           {"mcp/a.policy.hcl", "mcp/policy.hcl"},
		"mcp/other.hcl": {"mcp/other.hcl"},
		"full":          {"full/a.policy.hcl", "full/b.policy.hcl"},
	} {
		sources, err := ReadSourcesFS(fsys, name)
		if got := sourceNames(sources); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, want)
		}
	}
	for _, name := range []string{"missing", "empty"} {
		if _, err := ReadSourcesFS(fsys, name); !errors.Is(err, ErrNoPolicy) {
			t.Errorf("%s: got %v, want ErrNoPolicy", name, err)
		}
	}
	_, err := ReadSourcesFS(fsys, "large")
	if err == nil || !strings.Contains(err.Error(), "large/c.policy.hcl: the policy is larger than 1MiB") {
		t.Errorf("got %v, want an error about the size", err)
	}
}

func TestReadSourcesNamesFilesAsTheUserDid(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "policy.hcl")
	inner := filepath.Join(dir, "inner")
	if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Mkdir(inner, 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(inner)
	for path, want := range map[string]string{
		dir:               file,
		file:              file,
		"..":              filepath.Join("..", "policy.hcl"),
		"./../policy.hcl": "./../policy.hcl",
	} {
		sources, err := ReadSources(path)
		if got := sourceNames(sources); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %v and %v, want %s", path, got, err, want)
		}
	}
}

func TestNoSourcesAreNoPolicy(t *testing.T) {
	if _, err := Parse(nil); !errors.Is(err, ErrNoPolicy) {
		t.Errorf("Parse: got %v, want ErrNoPolicy", err)
	}
	if _, err := Format(nil); !errors.Is(err, ErrNoPolicy) {
		t.Errorf("Format: got %v, want ErrNoPolicy", err)
	}
}
