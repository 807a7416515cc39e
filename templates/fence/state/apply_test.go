//go:build unix

package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestApplyMakesEveryStep(t *testing.T) {
	w := newWorld(t, oldTree...)
	old := w.snapshot()
	tx, batch := w.stage(everyStep)
	w.must(tx.Check(t.Context(), batch))
	w.wantRoots(old)
	recorded, err := tx.Apply(t.Context(), batch)
	w.must(err)
	tx.Close()
	w.wantRoots(snapshotOf(t, newTree...))
	entries := w.entries()
	if !recorded || len(entries) != 1 || entries[0].ID != tx.ID() || entries[0].Origin.Tool != "tool" || entries[0].Bytes != 33 {
		t.Errorf("recorded is %v, and the entries are %+v", recorded, entries)
	}
	if _, err := tx.Apply(t.Context(), batch); err == nil {
		t.Error("a transaction was applied twice")
	}
	w.must(w.state.Remove(tx.ID()))
	w.wantNoLeftovers()
}

func TestRootWithoutHistoryKeepsNothing(t *testing.T) {
	w := newWorld(t, oldTree...)
	tx, batch := w.stage(change{staged: []string{"two/file=new"}, steps: []string{"put two/file", "remove two/gone"}})
	recorded, err := tx.Apply(t.Context(), batch)
	w.must(err)
	tx.Close()
	w.wantFile("two/file", "new")
	w.wantNoLeftovers()
	if recorded || len(w.entries()) > 0 {
		t.Error("an entry was made")
	}
}

func TestForbiddenStepRefusesTheBatch(t *testing.T) {
	put := func(step string, staged ...string) change { return change{staged: staged, steps: []string{step}} }
	const temporary = policy.TempPrefix + "-turn-"
	for want, c := range map[string]change{
		`/.env" is denied`:                  put("put one/.env", "one/.env=x"),
		`/new/a/.env" is denied`:            put("put one/new", "one/new/a/.env=x"),
		`/new/shut/.ENV" is denied`:         put("put one/new", "one/new/shut/.ENV=x", "one/new/shut:000"),
		`/new/config.yaml" is protected`:    put("put one/new", "one/new/config.yaml=x"),
		`/new/` + temporary + `" is denied`: put("put one/new", "one/new/"+temporary+"/.env=x"),
		StashFolder + `" is denied`:         put("put one/"+StashFolder, "one/"+StashFolder+"/"),
		`/conf" is a link on the way`:       put("put one/conf", "one/conf->keep"),
		`/src/.git" could point git`:        put("put one/src", "one/src/.git->../x"),
		`/lib/.GIT" could point git`:        put("put one/lib", "one/lib/.GIT=gitdir ../x"),
		`/new/big" would be 1048577 bytes`:  put("put one/new", "one/new/big="+strings.Repeat("x", 1<<20+1)),
		`/keep" holds, or would hold`:       put("remove one/keep"),
		`/keep/sub" holds, or would hold`:   put("put one/keep/sub", "one/keep/sub=x"),
		`/app/config.yaml" is protected`:    put("remove one/app"),
		`/.git/hooks" is protected`:         put("chmod one/.git/hooks 777"),
		`/named" holds, or would hold`:      put("move one/plain one/named"),
		`/app/config.yaml" is protected:`:   put("move one/app one/other"),
		`/missing/a" is in a folder that`:   put("put one/missing/a", "one/missing/a=x"),
		`/link/a" is in a folder that`:      put("put one/link/a", "one/link/a=x"),
		`/link/secret" is in a folder that`: put("remove one/link/secret"),
		`/link" was changed`:                put("chmod one/link 777"),
		`/plain" was changed`:               put("move one/link one/plain"),
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, "one/first=old", "one/keep/sub/.env=secret", "one/app/config.yaml=c", "one/.git/hooks/", "one/plain/secret=s", "one/link->plain")
			old := w.snapshot()
			c.staged = append(c.staged, "one/first=new")
			c.steps = append([]string{"put one/first"}, c.steps...)
			tx, batch := w.stage(c)
			w.wantRefusal(tx.Check(t.Context(), batch), want)
			_, err := tx.Apply(t.Context(), batch)
			w.wantRefusal(err, want)
			tx.Close()
			w.wantRoots(old)
			w.wantNoLeftovers()
		})
	}
}

func TestLinkOnTheWayToDeniedNameIsAllowed(t *testing.T) {
	w := newWorld(t)
	w.apply(change{staged: []string{"one/named->other", "two/.git->x"}, steps: []string{"put one/named", "put two/.git"}})
}

func TestSpecialFileAndOddPathsAreRefused(t *testing.T) {
	w := newWorld(t, "one/a/b=b")
	old := w.snapshot()
	tx, batch := w.stage(change{staged: []string{"one/new/"}, steps: []string{"put one/new"}})
	stash, err := tx.Stash(batch.Steps[0].Folder)
	w.must(err)
	w.must(syscall.Mkfifo(filepath.Join(stash.Dir, "upper/new/fifo"), 0o600))
	w.wantRefusal(tx.Check(t.Context(), batch), "neither a regular file")
	for _, step := range []string{"remove one", "remove one/..", "remove one/a/../a", "remove one/a/.", "remove one//a", "move one/a one/../b", "odd one/a"} {
		tx, batch := w.stage(change{steps: []string{step}})
		if _, err := tx.Apply(t.Context(), batch); err == nil || !strings.Contains(err.Error(), "not well formed") {
			t.Errorf("%s: got %v", step, err)
		}
	}
	w.wantRoots(old)
}

func TestNestedRootsRulesApply(t *testing.T) {
	w := newWorld(t, "two/inner/a=old", "two/inner/kept=k")
	nest := func(p *policy.Policy, m *policy.Mode) {
		p.Roots = append(p.Roots, policy.Root{Name: "inner", Path: "two/inner", Protect: []string{"/kept"}, History: &policy.History{}})
		m.Write = []string{"two", "inner"}
	}
	w.start(nest)
	old := w.snapshot()
	for step, want := range map[string]string{"remove two/inner": "is a root", "remove two/inner/kept": "is protected", "remove one/a": "read-only"} {
		tx, batch := w.stage(change{steps: []string{step}})
		_, err := tx.Apply(t.Context(), batch)
		w.wantRefusal(err, want)
	}
	id := w.apply(change{staged: []string{"two/inner/a=newer"}, steps: []string{"put two/inner/a"}})
	w.wantFile("two/inner/a", "newer")
	w.mustUndo(id, false)
	w.wantRoots(old)
}

func TestConflictRefusesTheBatch(t *testing.T) {
	for _, changed := range []string{"file", "new", "tree/sub/b", "was-folder/x", "shut"} {
		w := newWorld(t, oldTree...)
		old := w.snapshot()
		tx, batch := w.stage(everyStep)
		batch.Unchanged = func(_ confine.Folder, path string, info fs.FileInfo) bool {
			if (path == "new" || path == "added") != (info == nil) {
				t.Errorf("the info of %q is %v", path, info)
			}
			return path != changed
		}
		w.wantRefusal(tx.Check(t.Context(), batch), changed+`" was changed`)
		_, err := tx.Apply(t.Context(), batch)
		w.wantRefusal(err, changed+`" was changed`)
		w.wantRoots(old)
	}
}

func TestChangeAfterTheCheckIsAConflict(t *testing.T) {
	w := newWorld(t, "one/a=old", "one/b=old")
	tx, batch := w.stage(change{staged: []string{"one/a=newer", "one/b=newer", "one/c=newer"}, steps: []string{"put one/a", "put one/b", "put one/c"}})
	batch.Unchanged = func(_ confine.Folder, path string, _ fs.FileInfo) bool {
		if path == "c" {
			w.plant("one/b=the user's")
		}
		return true
	}
	_, err := tx.Apply(t.Context(), batch)
	w.wantRefusal(err, `b" was changed`)
	w.wantRoots(snapshotOf(t, "one/a=old", "one/b=the user's"))
}

// endingContext ends when it has been asked a number of times.
type endingContext struct {
	context.Context
	left *atomic.Int64
}

func (c endingContext) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestEndOfContextReverses(t *testing.T) {
	w := newWorld(t, "one/a=old", "one/b/c=c")
	old := w.snapshot()
	c := change{staged: []string{"one/a=newer", "one/d/"}, steps: []string{"put one/a", "put one/d", "move one/b one/d/b"}}
	for n := int64(0); ; n++ {
		ctx := endingContext{Context: t.Context(), left: new(atomic.Int64)}
		ctx.left.Store(n)
		tx, batch := w.stage(c)
		_, err := tx.Apply(ctx, batch)
		tx.Close()
		if err == nil && n > 10 {
			return
		}
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d checks: %v", n, err)
		}
		w.wantRoots(old)
		w.wantNoLeftovers()
	}
}

func TestReplacedFileIsNeverMissing(t *testing.T) {
	w := newWorld(t, "two/a=old")
	var stop atomic.Bool
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for !stop.Load() {
			if _, err := os.Lstat(w.path("two/a")); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 50 {
		w.apply(change{staged: []string{"two/a=new"}, steps: []string{"put two/a"}})
	}
	stop.Store(true)
	watcher.Wait()
}

func TestApplyWaitsForAnotherServersLock(t *testing.T) {
	for _, locked := range []string{"one/a", "one/a/tree/sub"} {
		w := newWorld(t, "one/a/tree/sub/x=x")
		old := w.snapshot()
		folder, err := os.Open(w.path(locked))
		w.must(err)
		w.must(tryLock(folder))
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		tx, batch := w.stage(change{steps: []string{"remove one/a/tree"}})
		if _, err := tx.Apply(ctx, batch); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with %s locked: got %v", locked, err)
		}
		cancel()
		folder.Close()
		w.wantRoots(old)
	}
}

func TestApplyWaitsForThisServersChanges(t *testing.T) {
	w := newWorld(t, "one/a/b/x=x")
	first, batch := w.stage(change{steps: []string{"chmod one/a 700"}})
	second, inner := w.stage(change{steps: []string{"remove one/a/b/x"}})
	batch.Unchanged = func(confine.Folder, string, fs.FileInfo) bool {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := second.Apply(ctx, inner); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		return true
	}
	_, err := first.Apply(t.Context(), batch)
	w.must(err)
}

// manySteps replaces a file in each of many folders.
func manySteps(count int) (tree []string, c change) {
	for i := range count {
		name := fmt.Sprintf("one/folder%d/file%d", i/4, i)
		tree = append(tree, name+"=old")
		c.staged = append(c.staged, name+"=newer")
		c.steps = append(c.steps, "put "+name)
	}
	return tree, c
}

func BenchmarkApply(b *testing.B) {
	for _, count := range []int{2000, 20000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			tree, c := manySteps(count)
			w := newWorld(b, tree...)
			for b.Loop() {
				b.StopTimer()
				tx, batch := w.stage(c)
				b.StartTimer()
				_, err := tx.Apply(b.Context(), batch)
				w.must(err)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/step")
		})
	}
}

func TestCloseRemovesShutAndDeepFolders(t *testing.T) {
	w := newWorld(t, "outside/a=a")
	tx, _ := w.stage(change{staged: []string{"one/shut/inner/a=a", "one/shut/inner:000", "one/shut:000", "one/link->" + w.path("outside")}})
	folder, _ := w.folder("one")
	stash, err := tx.Stash(folder)
	w.must(err)
	deep, err := stash.Root.OpenRoot(".")
	w.must(err)
	for range 300 {
		name := strings.Repeat("d", 50)
		w.must(deep.Mkdir(name, 0o700))
		inner, err := deep.OpenRoot(name)
		w.must(err)
		deep.Close()
		deep = inner
	}
	deep.Close()
	tx.Close()
	tx.Close()
	w.wantNoLeftovers()
	w.wantFile("outside/a", "a")
}

func TestOpenKeepsStateAndRootsApart(t *testing.T) {
	w := &world{TB: t, dir: tempDir(t)}
	w.plant("real/", "linked->real")
	open := func(stateHome, root string, describing bool) error {
		_, err := Open(Config{
			Getenv:     func(string) string { return w.path(stateHome) },
			Places:     []policy.Place{{Root: &policy.Root{Name: "work"}, Dir: w.path(root)}},
			Describing: describing,
		})
		return err
	}
	for _, pair := range [][2]string{{"real/state", "real"}, {"linked/state", "real"}, {"state", "state/fencegen/work"}} {
		if err := open(pair[0], pair[1], false); err == nil || !strings.Contains(err.Error(), "XDG_STATE_HOME") {
			t.Errorf("%v: got %v", pair, err)
		}
	}
	w.must(open("state", "real", true))
	if names, _ := filepath.Glob(w.path("*")); !slices.Equal(names, []string{w.path("linked"), w.path("real")}) {
		t.Errorf("something was made: %q", names)
	}
	w.must(open("state", "real", false))
	if info, err := os.Stat(w.path("state/fencegen")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the state folder is %v, %v", info, err)
	}
}
