package history

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// mount mounts a file system until the end of the test.
func mount(t *testing.T, kind, dir, options string) {
	if os.Geteuid() != 0 {
		t.Skip("only root can mount")
	}
	must(t, os.MkdirAll(dir, 0o755))
	if err := unix.Mount(kind, dir, kind, 0, options); err != nil {
		unavailable(t, fmt.Sprintf("to mount %s: %v", kind, err))
	}
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
}

func TestAsRootAMountInsideTheRootMustBeARootToo(t *testing.T) {
	calls := []string{
		writing("mounted/tree/a", "two"),
		writing("mounted/p/b", "new"),
		`delete_file "path":"mounted/tree","recursive":true`,
		`move_file "source":"mounted/tree","destination":"tree"`,
		`move_file "source":"outer","destination":"mounted/outer"`,
	}
	for _, call := range calls {
		t.Run(call, func(t *testing.T) {
			w := newWorld(t)
			mount(t, "tmpfs", filepath.Join(w.work, "mounted"), "")
			w.plant("outer=one", "mounted/tree/a=one", "mounted/tree/link->a")
			before := w.snapshot()
			expect(t, w.start().call(call), "Error: ", "make that mount a root of its own")
			w.expectSnapshot("after the error", before)
			w.expectNothingKept()

			w.rules.Roots[1].Path = filepath.Join(w.work, "mounted")
			w.rules.Roots[1].History = w.rules.Roots[0].History
			id := w.start().do(call)
			after := w.snapshot()
			w.undo(id)
			w.expectSnapshot("after the undo", before)
			w.undo(lastID)
			w.expectSnapshot("after the undo of the undo", after)
		})
	}
}

// inImage returns a furnished world whose root is like a folder of a container's image: no folder in it can be renamed.
func inImage(t *testing.T) *world {
	w := newWorld(t)
	w.furnish()
	layers := newFolder(t, "")
	must(t, errors.Join(os.Mkdir(layers+"/upper", 0o700), os.Mkdir(layers+"/work", 0o700)))
	mount(t, "overlay", w.work, fmt.Sprintf("lowerdir=%s,upperdir=%[2]s/upper,workdir=%[2]s/work,redirect_dir=off", w.work, layers))
	return w
}

func TestAsRootChangesInAContainersImageAreUndone(t *testing.T) {
	for name, call := range operations {
		t.Run(name, func(t *testing.T) {
			w := inImage(t)
			before := w.snapshot()
			w.undo(w.start().do(call))
			w.expectSnapshot("after the undo", before)
		})
	}
}

// endsWhenGone is a context that has ended once a path is gone.
type endsWhenGone struct {
	context.Context
	path string
}

func (e endsWhenGone) Err() error {
	if _, err := os.Lstat(e.path); err != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestAsRootADeleteThatStopsMidwayIsUndone(t *testing.T) {
	w := inImage(t)
	w.handle = func(ctx context.Context, tree confine.Writable) error {
		return tree.Remove(endsWhenGone{Context: ctx, path: filepath.Join(w.work, "tree/deep")}, true)
	}
	before := w.snapshot()
	expect(t, w.start().call(`custom "path":"tree"`), "Error: ", "partly deleted")
	w.undo(lastID)
	w.expectSnapshot("after the undo", before)
}

func TestAsRootAFullStateFolderStopsEveryChange(t *testing.T) {
	w := newWorld(t)
	w.furnish()
	mount(t, "tmpfs", w.stateHome, "size=64k")
	c := w.start()
	filler := filepath.Join(w.stateHome, "filler")
	if err := os.WriteFile(filler, []byte(strings.Repeat("x", 1<<20)), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("filling the disk gives %v", err)
	}
	before := w.snapshot()
	for name, call := range operations {
		expect(t, c.call(call), "Error: ", "could not keep", "no space")
		w.expectSnapshot(name, before)
	}
	w.expectNothingKept()
	must(t, os.Remove(filler))
	c.do(writing("a", "two"))
}
