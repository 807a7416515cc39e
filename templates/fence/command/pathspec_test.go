package command

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func newRepository(t *testing.T) *world {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	w := newWorld(t)
	w.outside("git", "init")
	return w
}

func (w *world) commit() {
	w.outside("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Add files")
}

// callWithPath runs argv, in which FILE stands for a path parameter with the given value.
func (w *world) callWithPath(path string, argv ...string) guard.Result {
	w.rules.Params = []policy.Param{{Name: "file", Type: policy.TypePath}}
	exec := w.declare(argv[0])
	exec.Writes = []string{"work"}
	for _, arg := range argv[1:] {
		before, after, hasPath := strings.Cut(arg, "FILE")
		word := policy.Word{{Text: before}}
		if hasPath {
			word = append(word, policy.Piece{Param: "file"}, policy.Piece{Text: after})
		}
		exec.Args = append(exec.Args, policy.Arg{Words: []policy.Word{word}})
	}
	arguments, err := json.Marshal(map[string]string{"file": path})
	must(w.t, err)
	return w.tool().Call(w.t.Context(), guard.Request{Arguments: arguments})
}

func TestGitTakesAPathForAName(t *testing.T) {
	for name, tt := range map[string]struct {
		path   string
		argv   []string
		staged string
	}{
		"alone":              {path: "app/[id].tsx", argv: []string{"git", "add", "--", "FILE"}, staged: "app/[id].tsx"},
		"with no separator":  {path: "app/[id].tsx", argv: []string{"git", "add", "-v", "FILE"}, staged: "app/[id].tsx"},
		"through a script":   {path: "app/[id].tsx", argv: []string{"sh", "-c", `git add -- "$1"`, "sh", "FILE"}, staged: "app/[id].tsx"},
		"beside a pattern":   {path: "app/[id].tsx", argv: []string{"git", "add", "--", "FILE", "m*.go"}, staged: "app/[id].tsx main.go"},
		"beside a setting":   {path: "app/[id].tsx", argv: []string{"git", "--icase-pathspecs", "add", "FILE"}, staged: "app/[id].tsx"},
		"less an exclusion":  {path: "[ab]", argv: []string{"git", "add", "--", "FILE", ":!*.txt"}, staged: "[ab]/x.go"},
		"inside a pattern":   {path: "[ab]", argv: []string{"git", "add", "--", "FILE/*.go"}, staged: "[ab]/x.go"},
		"as git's folder":    {path: "[ab]", argv: []string{"git", "-C", "FILE", "add", "*.go"}, staged: "[ab]/x.go"},
		"with no wildcard":   {path: "app/i.tsx", argv: []string{"git", "add", "--", "FILE", "m*.go"}, staged: "app/i.tsx main.go"},
		"a script's pattern": {path: "[ab]", argv: []string{"sh", "-c", `cd "$1" && git add '*.go'`, "sh", "FILE"}, staged: "[ab]/x.go"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t)
			files := []string{"app/[id].tsx", "app/i.tsx", "main.go", "[ab]/x.go", "[ab]/y.txt", "a/x.go", "b"}
			for _, file := range files {
				w.write("work/"+file, "old")
			}
			w.outside("git", "add", ".")
			w.commit()
			for _, file := range files {
				w.write("work/"+file, "changed")
			}
			expect(t, w.callWithPath(tt.path, tt.argv...), "Exit status 0.")
			if got := strings.ReplaceAll(w.outside("git", "diff", "--cached", "--name-only"), "\n", " "); got != tt.staged {
				t.Errorf("staged %q, want %q", got, tt.staged)
			}
		})
	}
}

func TestWildcardDoesNotReachADeniedFileInGit(t *testing.T) {
	w := newRepository(t)
	w.outside("git", "add", ".env")
	w.commit()
	if got := w.callWithPath(".en?", "git", "log", "-p", "--", "FILE"); got.Text != "Exit status 0." {
		t.Errorf("got %q", got.Text)
	}
}

func TestGitKeepsItsOwnUseOfPatterns(t *testing.T) {
	w := newRepository(t)
	w.write("work/.gitignore", "*.log\n")
	expect(t, w.callWithPath("[id].log", "git", "check-ignore", "--", "FILE"), "Exit status 0.", "[id].log")

	w = newRepository(t)
	expect(t, w.shell("git add '*.txt' && git ls-files"), "Exit status 0.\nstdout:\nnotes.txt\n")
}
