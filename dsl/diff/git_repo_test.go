package diff

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// scratch is a temporary folder in which a test makes repositories. It is also the working folder.
type scratch struct {
	t   *testing.T
	dir string
}

func newScratch(t *testing.T) scratch {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts need links and paths that a sh on Windows lacks")
	}
	for _, program := range []string{"git", "sh"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
			t.Skip("needs " + program)
		}
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	config := filepath.Join(t.TempDir(), "gitconfig")
	const settings = "[user]\nname = t\nemail = t@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n"
	must(t, os.WriteFile(config, []byte(settings), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	t.Setenv("TOP", dir)
	t.Chdir(dir)
	return scratch{t: t, dir: dir}
}

// run runs a shell script in the scratch folder, which is $TOP. "save MESSAGE" commits all that is in the working tree.
func (s scratch) run(script string) string {
	s.t.Helper()
	command := exec.Command("sh", "-ec", `save() { git add -A; git commit -q --allow-empty -m "$1"; }`+"\n"+script)
	command.Dir = s.dir
	out, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s scratch) write(name, text string) {
	s.t.Helper()
	name = filepath.Join(s.dir, name)
	must(s.t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(s.t, os.WriteFile(name, []byte(text), 0o600))
}

// wantLast checks the text of the last source of a policy at a ref.
func (s scratch) wantLast(ref, path, want string) {
	s.t.Helper()
	sources, err := SourcesAt(s.t.Context(), ref, path)
	if err != nil || len(sources) == 0 {
		s.t.Fatalf("%s at %s: got %d sources and %v, want %q", path, ref, len(sources), err, want)
	}
	last := sources[len(sources)-1]
	if got := strings.TrimSpace(string(last.Data)); got != want {
		s.t.Errorf("%s at %s: %s has %q and the error %v, want %q", path, ref, last.Name, got, last.Err, want)
	}
}

// wantError checks that a policy cannot be read at a ref, and returns the message.
func (s scratch) wantError(ref, path, want string) string {
	s.t.Helper()
	_, err := SourcesAt(s.t.Context(), ref, path)
	if err == nil || !strings.Contains(err.Error(), want) {
		s.t.Fatalf("%s at %s: got %v, want %q", path, ref, err, want)
	}
	return err.Error()
}
