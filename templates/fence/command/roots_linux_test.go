package command

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (w *world) rename(from, to string) {
	w.t.Helper()
	must(w.t, os.Rename(filepath.Join(w.top, from), filepath.Join(w.top, to)))
}

func (w *world) link(name, target string) {
	w.t.Helper()
	must(w.t, os.Symlink(filepath.Join(w.top, target), filepath.Join(w.top, name)))
}

// keepsSecret requires that the reply shows no denied file.
func keepsSecret(t *testing.T, got guard.Result) {
	t.Helper()
	if strings.Contains(got.Text, "secret") {
		t.Errorf("a denied file was read: %q", got.Text)
	}
}

// useCleanRoot moves the root to a folder with no denied file, which the sandbox can grant whole.
func (w *world) useCleanRoot() {
	w.policy.Roots[0].Path = filepath.Dir(w.write("clean/notes.txt", "old\n"))
}

func TestReplacedRootKeepsItsRules(t *testing.T) {
	w := newWorld(t)
	w.useCleanRoot()
	w.declare("cat", "notes.txt", ".env")
	tool := w.tool()
	w.rename("clean", "clean.old")
	expect(t, tool.Call(t.Context(), noArguments), "Refused (path): ", "has been moved or deleted")
	w.rename("work", "clean")
	got := tool.Call(t.Context(), noArguments)
	expect(t, got, "Error: exit status 1.\nstdout:\nnotes\n", ".env: Permission denied")
	keepsSecret(t, got)
}

func TestRootSwappedDuringCallsNeverShowsADeniedFile(t *testing.T) {
	for _, swapped := range [][2]string{{"clean", "work"}, {"clean/sub", "work/sub"}} {
		t.Run(swapped[0], func(t *testing.T) {
			w := newWorld(t)
			w.useCleanRoot()
			w.write("clean/sub/a", "")
			if swapped[0] != "clean" {
				w.write("clean/.env", "")
			}
			w.declare("cat", ".env", "sub/.env")
			tool := w.tool()
			stop := make(chan struct{})
			stopped := make(chan error)
			go func() {
				for {
					err := unix.Renameat2(unix.AT_FDCWD, filepath.Join(w.top, swapped[0]), unix.AT_FDCWD, filepath.Join(w.top, swapped[1]), unix.RENAME_EXCHANGE)
					select {
					case <-stop:
						stopped <- err
						return
					default:
					}
				}
			}()
			for range 60 {
				keepsSecret(t, tool.Call(t.Context(), noArguments))
			}
			close(stop)
			must(t, <-stopped)
		})
	}
}

func TestRootReplacedByALinkStopsCommands(t *testing.T) {
	bothWays(t, func(t *testing.T, unsandboxed bool) {
		w := newWorld(t)
		w.declare("cat", "file").Unsandboxed = unsandboxed
		tool := w.tool()
		w.rename("work", "work.old")
		w.link("work", "outside")
		expect(t, tool.Call(t.Context(), noArguments), "Refused (path): ", "a link now leads")
	})
}

func TestRootMovedIntoReadPathsStopsCommands(t *testing.T) {
	w := newWorld(t)
	w.declare("cat", ".env").ReadPaths = []string{"outside"}
	tool := w.tool()
	w.rename("work", "outside/work")
	w.link("work", "outside/work")
	expect(t, tool.Call(t.Context(), noArguments), "Refused (path): ", "would undo its rules")
}

func TestCommandCanMakeANestedRootAgain(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "out", Path: "work/sub"})
	w.policy.Modes[0].Write = []string{"work", "out"}
	w.rules.Roots = []string{"work", "out"}
	w.declare("mkdir", "sub").Writes = []string{"work", "out"}
	tool := w.tool()
	must(t, os.RemoveAll(filepath.Join(w.work, "sub")))
	expect(t, tool.Call(t.Context(), noArguments), "Exit status 0.")
}

func TestGrantCannotCoverAMissingRoot(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "later", Path: "outside/later", Deny: []string{".env"}})
	w.declare("true").ReadPaths = []string{"outside"}
	if _, err := w.start(); err == nil || !strings.Contains(err.Error(), `overlaps root "later"`) {
		t.Errorf("got %v", err)
	}
}

func TestReadPathMadeAfterStartIsGranted(t *testing.T) {
	w := newWorld(t)
	w.env["PATH"] += ":" + filepath.Join(w.top, "later/bin")
	w.declare("sh", "-c", "cat ../later/file && greet").ReadPaths = []string{"later"}
	tool := w.tool()
	w.write("later/file", "here\n")
	w.write("later/bin/greet", "#!/bin/sh\necho hello\n")
	expect(t, tool.Call(t.Context(), noArguments), "Exit status 0.\nstdout:\nhere\nhello\n")
}

func TestReadPathThatAppearsAsALinkIsNotGranted(t *testing.T) {
	for target, file := range map[string]string{"work": ".env", "outside": "file"} {
		w := newWorld(t)
		w.declare("cat", "../later/"+file).ReadPaths = []string{"later"}
		tool := w.tool()
		w.link("later", target)
		got := tool.Call(t.Context(), noArguments)
		expect(t, got, "Error: exit status 1.", "Permission denied", "\nSandbox: ")
		keepsSecret(t, got)
	}
}

func TestDeletedWritePathIsMadeAgain(t *testing.T) {
	w := newWorld(t)
	w.declare("cp", "notes.txt", "../cache/copy").WritePaths = []string{"cache"}
	tool := w.tool()
	must(t, os.Remove(filepath.Join(w.top, "cache")))
	expect(t, tool.Call(t.Context(), noArguments), "Exit status 0.")
}

func TestExceptionForFoldersFreesNoFile(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots[0].Deny = []string{"*", "!*.md", "!*/"}
	w.write("work/sub/a.md", "one\n")
	w.write("work/docs/deep/b.md", "two\n")
	w.write("work/sub/pay.csv", "secret\n")
	w.declare("cat", "sub/a.md", "docs/deep/b.md", "sub/pay.csv", ".env")
	got := w.call()
	expect(t, got, "Error: exit status 1.\nstdout:\none\ntwo\n", "sub/pay.csv: Permission denied")
	keepsSecret(t, got)
}

func TestEveryAllowedFileOfAWideFolderIsGranted(t *testing.T) {
	w := newWorld(t)
	for i := range 600 {
		w.write(fmt.Sprintf("work/wide/file%d.ok", i), "x")
		if i < 70 {
			w.write(fmt.Sprintf("work/wide/folder%d/a.ok", i), "x")
		}
	}
	w.write("work/wide/.env", "secret")
	w.declare("sh", "-c", "cat wide/*.ok wide/*/*.ok wide/.env | wc -c")
	expect(t, w.call(), "Exit status 0.\nstdout:\n670\n")
}

func TestOuterPatternsBindANestedRootThatIsWritten(t *testing.T) {
	for name, tt := range map[string]struct {
		outer policy.Root
		want  string
	}{
		"no pattern": {want: "read\nwrote\n"},
		"protect":    {outer: policy.Root{Protect: []string{"out/"}}, want: "read\n"},
		"deny":       {outer: policy.Root{Deny: []string{"out/"}}, want: ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write("work/out/file", "read\n")
			tt.outer.Name = "work"
			tt.outer.Path = "work"
			w.policy.Roots = []policy.Root{tt.outer, {Name: "out", Path: "work/out"}}
			w.policy.Modes[0].Write = []string{"out"}
			w.rules.Roots = []string{"work", "out"}
			w.declare("sh", "-c", "exec 2>/dev/null; cat out/file; echo >out/new && echo wrote; true").Writes = []string{"out"}
			got := strings.TrimPrefix(strings.TrimPrefix(w.call().Text, "Exit status 0."), "\nstdout:\n")
			if got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestDescribingMakesNoWritePath(t *testing.T) {
	w := newWorld(t)
	w.describing = true
	exec := w.declare("true")
	exec.WritePaths = []string{"~/cache"}
	if refusal := w.tool().Refusal; refusal != nil {
		t.Error(refusal)
	}
	if _, err := os.Lstat(filepath.Join(w.top, "home")); err == nil {
		t.Error("a folder was made")
	}
	exec.WritePaths = []string{"outside/file/cache"}
	if _, err := w.start(); err == nil || !strings.Contains(err.Error(), "not a directory") {
		t.Errorf("got %v, want the error of a real start", err)
	}
}
