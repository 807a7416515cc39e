package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// readIn reads the secret "api" for a server with the root "work", the missing root "later" and a command.
// In files, content that starts with "->" makes a link.
func readIn(t *testing.T, env, files map[string]string) (s *Set, top string, err error) {
	t.Helper()
	top, err = filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range files {
		path := filepath.Join(top, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	p := &policy.Policy{
		Secrets: []policy.Secret{{Name: "api", Env: "API"}},
		Tools: []policy.Tool{{
			Name: "build",
			Exec: &policy.Exec{Program: "make", ReadPaths: []string{"$UNSET/", "~/sdk"}, WritePaths: []string{"$CACHE"}},
		}},
	}
	places := []policy.Place{
		{Root: &policy.Root{Name: "work"}, Dir: filepath.Join(top, "work")},
		{Root: &policy.Root{Name: "later"}, Dir: filepath.Join(top, "later"), Missing: true},
	}
	getenv := func(name string) string {
		if name == "CACHE" {
			return filepath.Join(top, "cache")
		}
		return env[name]
	}
	s, err = Read(p, policy.Site{Home: top, Dir: top}, getenv, places)
	return s, top, err
}

func TestReadFromAVariable(t *testing.T) {
	s, _, err := readIn(t, map[string]string{"API": "hunter2\n"}, nil)
	if value, isSet := s.Value("api"); err != nil || !isSet || value != "hunter2\n" {
		t.Errorf("got %q, %v", value, err)
	}
	if s, _, err := readIn(t, nil, nil); s != nil || err != nil {
		t.Errorf("with nothing set, got %v, %v", s, err)
	}
}

func TestReadFromAFile(t *testing.T) {
	for content, want := range map[string]string{
		"hunter2":           "hunter2",
		"hunter2\n":         "hunter2",
		"\uFEFFhunter2\r\n": "hunter2",
		"a\nb\n\n":          "a\nb\n",
		"\uFEFF\n":          "",
		"":                  "",
	} {
		s, top, err := readIn(t, map[string]string{"API_FILE": "link"}, map[string]string{"link": "->keys/api", "keys/api": content})
		must(t, err)
		if value, isSet := s.Value("api"); value != want || isSet != (want != "") {
			t.Errorf("%q: got %q, %t", content, value, isSet)
		}
		if !slices.Equal(s.Files(), []string{filepath.Join(top, "keys", "api")}) {
			t.Errorf("%q: the files are %q", content, s.Files())
		}
	}
}

func TestWhatStopsTheServer(t *testing.T) {
	huge := strings.Repeat("x", 64<<10+1)
	type files = map[string]string
	for _, tt := range []struct {
		name        string
		value, file string
		files       files
		want        string
	}{
		{"both", "hunter2", "key", files{"key": "hunter2"}, "both API and API_FILE are set"},
		{"a huge value", huge, "", nil, "API is longer than 64KiB"},
		{"the value in place of a path", "", "hunter2", nil, "the file that API_FILE names cannot be read"},
		{"a folder", "", "keys", files{"keys/api": ""}, "is not a regular file"},
		{"a huge file", "", "key", files{"key": huge}, "is larger than 64KiB"},
		{"UTF-16", "", "key", files{"key": "\xff\xfeh\x00"}, "is in UTF-16"},
		{"NUL", "", "key", files{"key": "h\x00"}, "holds a NUL"},
		{"a loop", "", "key", files{"key": "->key"}, "cannot be read"},
		{"in a root", "", "work/key", files{"work/key": "hunter2"}, `is inside root "work"`},
		{"a link into a root", "", "key", files{"key": "->work/key", "work/key": "hunter2"}, `is inside root "work"`},
		{"a link in a root", "", "work/link", files{"work/link": "->../key", "key": "hunter2"}, `is inside root "work"`},
		{"by way of a root", "", "a/key", files{"a": "->work/b", "work/b": "->../c", "c/key": "hunter2"}, `is inside root "work"`},
		{"in a missing root", "", "later/key", nil, `is inside root "later"`},
		{"in read_paths", "", "real/key", files{"sdk": "->real", "real/key": "hunter2"}, `read_paths of tool "build"`},
		{"in write_paths", "", "cache/key", files{"cache/key": "hunter2"}, `write_paths of tool "build"`},
		{"a link in write_paths", "", "cache/key", files{"cache/key": "->../key", "key": "hunter2"}, `write_paths of tool "build"`},
	} {
		_, _, err := readIn(t, map[string]string{"API": tt.value, "API_FILE": tt.file}, tt.files)
		if err == nil || !strings.HasPrefix(err.Error(), `secret "api": `) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %s", tt.name, err, tt.want)
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error has the value: %v", tt.name, err)
		}
	}
}
