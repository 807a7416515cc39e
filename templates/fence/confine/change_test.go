//go:build unix

package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestTreesAreRefusedWhole(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/d/a=a", "work/d/sub/.env=x", "work/p/sub/config.yaml=x", "work/x/app.yaml=x", "work/y/secret=x", "work/link->x")
		w.refuses("remove denied", func() error { return w.remove("d") })
		w.refuses("remove protected", func() error { return w.remove("p") })
		w.refuses("remove root", func() error { return w.remove("d/..") })
		w.refuses("move denied", func() error { return w.move("d", "new/d") })
		w.refuses("copy denied", func() error { return w.copy("d", "new/d") })
		w.refuses("move protected", func() error { return w.move("p", "q") })
		w.refuses("copy makes protected", func() error { return w.copy("p", "q") })
		w.refuses("move makes protected", func() error { return w.move("x", "conf") })
		w.refuses("move makes denied", func() error { return w.move("y", "named") })
		w.refuses("link makes protected", func() error { return w.move("link", "conf") })
		if err := w.remove("d"); strings.Contains(err.Error(), ".env") {
			w.Errorf("the refusal names the denied entry: %v", err)
		}
	})
}

func TestMoveAndCopy(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/d/a=a", "work/d/out->../../outside", "work/taken=old")
		w.must(w.copy("d", "new/copy"))
		w.must(w.move("d", "moved"))
		w.must(w.copy("config.yaml", "backup"))
		for _, transfer := range []func(string, string) error{w.move, w.copy} {
			if err := transfer("moved/a", "taken"); !errors.Is(err, fs.ErrExist) {
				w.Errorf("onto an existing file: %v", err)
			}
			if err := transfer("moved", "moved/in/side"); err == nil {
				w.Error("a folder went inside itself")
			}
		}
		state := w.snapshot()
		for path, want := range map[string]string{
			"work/new/copy/a": "a", "work/new/copy/out": "../../outside", "work/moved/a": "a", "work/d/a": "", "work/taken": "old", "work/backup": "old",
		} {
			if state[path] != want {
				w.Errorf("%s is %q, want %q", path, state[path], want)
			}
		}
		w.must(w.remove("moved"))
		if w.snapshot()["outside/secret"] != canary {
			w.Error("a recursive delete followed a link")
		}
	})
}

func TestWriteKeepsModeAndOtherNames(t *testing.T) {
	bothPaths(t, func(w *world) {
		script := filepath.Join(w.dir, "work/script")
		w.must(os.Link(filepath.Join(w.dir, "outside/secret"), script))
		w.must(os.Chmod(script, 0o755))
		w.plant("work/" + policy.TempPrefix + "=left by a killed server")
		w.must(w.with("script", policy.Write, func(f Writable) error { return f.Append(w.Context(), []byte("+")) }))
		info, err := os.Stat(script)
		w.must(err)
		state := w.snapshot()
		if info.Mode() != 0o755 || state["work/script"] != canary+"+" || state["outside/secret"] != canary || state["work/"+policy.TempPrefix] != "" {
			w.Errorf("mode %v, files %v", info.Mode(), state)
		}
		if err := w.write("big/file", strings.Repeat("x", 1<<20+1)); err == nil || !strings.HasPrefix(err.Error(), "Refused (limit)") {
			w.Errorf("past max_file_size: %v", err)
		}
	})
}

func TestConcurrentUpdatesFromTwoServersAllLand(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/count=")
		servers := []*world{w, {T: w.T, dir: w.dir, reach: w.serve(true)}}
		var calls sync.WaitGroup
		for i := range 20 {
			calls.Go(func() {
				err := servers[i%2].with("count", policy.Write, func(f Writable) error {
					return f.Update(w.Context(), func(old []byte) ([]byte, error) { return append(old, 'x'), nil })
				})
				if err != nil {
					w.Error(err)
				}
			})
		}
		calls.Wait()
		if got, _ := w.read("count"); len(got) != 20 {
			w.Errorf("%d of 20 updates landed", len(got))
		}
	})
}

func TestATrailingSlashDeletesOnlyAFolder(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/file=text", "work/folder/a=text", "work/link->folder")
		for _, name := range []string{"file/", "file/.", "link/"} {
			if err := w.remove(name); !errors.Is(err, syscall.ENOTDIR) {
				w.Errorf("%s: got %v", name, err)
			}
		}
		w.must(w.remove("folder/"))
	})
}

func TestNoFileGetsANameThatOnlyAFolderMayHave(t *testing.T) {
	onlyNotes := []string{"*", "!*.md", "!*/"}
	for name, root := range map[string]policy.Root{"deny": {Deny: onlyNotes}, "protect": {Protect: onlyNotes}} {
		t.Run(name, func(t *testing.T) {
			w := serveRoot(t, root)
			w.plant("work/a.md=a", "work/link.md->sub", "work/sub/deep/b.md=b", "work/mixed/pay.csv=x", "work/was/c.md=c")
			for _, target := range []string{"x", "new/x"} {
				w.refuses("move a file", func() error { return w.move("a.md", target) })
				w.refuses("move a link", func() error { return w.move("link.md", target) })
				w.refuses("copy a file", func() error { return w.copy("a.md", target) })
			}
			w.refuses("move a tree", func() error { return w.move("mixed", "x") })
			w.refuses("delete a tree", func() error { return w.remove("mixed") })
			w.must(w.with("was", policy.Write, func(admittedAsFolder Writable) error {
				w.must(os.RemoveAll(w.dir + "/work/was"))
				w.refuses("write", func() error { return admittedAsFolder.Write(w.Context(), nil) })
				return admittedAsFolder.Mkdir(w.Context())
			}))
			w.must(w.copy("sub", "new/copy"))
			w.must(w.move("sub", "moved"))
			w.must(w.remove("moved"))
			if w.snapshot()["work/new/copy/deep/b.md"] != "b" {
				t.Errorf("got %q", w.snapshot())
			}
		})
	}
}

func TestAFileOverTheSizeLimitCanBeMovedOnlyWithinItsRoot(t *testing.T) {
	bothPaths(t, func(w *world) {
		large := strings.Repeat("x", 1<<20+1)
		w.plant("work/large="+large, "outside/large="+large)
		w.reach = w.serve(w.fast, "outside")
		w.must(w.move("large", "renamed"))
		for name, err := range map[string]error{"copy": w.copy("renamed", "copy"), "move in": w.move("$/outside/large", "moved")} {
			if err == nil || !strings.HasPrefix(err.Error(), "Refused (limit)") {
				w.Errorf("%s: %v", name, err)
			}
		}
	})
}

// serveRoot returns a world whose empty root "work" has the given rules.
func serveRoot(t *testing.T, root policy.Root) *world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{T: t, dir: dir}
	w.must(err)
	root.Name = "work"
	root.Path = "work"
	root.Create = true
	roots, err := Open(&policy.Policy{Roots: []policy.Root{root}}, Host{Site: policy.Site{Dir: dir}, Getenv: func(string) string { return "" }})
	w.must(err)
	t.Cleanup(func() { roots.Close() })
	names := []string{"work"}
	w.reach = roots.Reach(&policy.Tool{Roots: names}, policy.Grant{Mode: &policy.Mode{Write: names}})
	return w
}
