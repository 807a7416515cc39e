//go:build unix

package state

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

func TestASweepTakesOnlyDeadNamesFromTheSharedStash(t *testing.T) {
	w := newWorld(t)
	folder, _ := w.folder("one/a")
	recording := w.state.Record(Origin{})
	stash, err := recording.Stash(folder)
	w.must(err)
	if stash.Prefix == "" {
		t.Fatal("the call has a stash of its own")
	}
	name := stash.NewName()
	w.must(stash.Root.WriteFile(name, nil, 0o600))
	exists := func() bool {
		_, err := os.Lstat(filepath.Join(stash.Dir, name))
		return err == nil
	}

	w.recover()
	if !exists() {
		t.Fatal("the sweep took what a running call had kept before it wrote its entry")
	}
	// This is all that the death of the call's server does.
	recording.transaction.leaveUnfinished()
	recording.transaction.Close()
	if !exists() {
		t.Fatal("the name is gone before the sweep")
	}
	w.recover()
	if exists() {
		t.Error("the sweep left a name that no entry needs")
	}
}

// record makes one call of a file tool on an entry, and returns the ID of its history entry.
func (w *world) record(name string, call func(confine.Writable) error) string {
	w.Helper()
	recording := w.state.Record(Origin{Server: "server", User: confine.LocalUser, Tool: "tool"})
	defer recording.Finish()
	reach := w.reach.As(confine.LocalUser)
	reach.RecordWith(recording)
	folder, rest := w.folder(name)
	path, _ := reach.PathAt(confine.Location{Place: folder.Location().Place, Path: rest})
	w.must(call(confine.Writable{File: reach.File(path)}))
	return recording.transaction.ID()
}

// delete deletes an entry as a file tool does, and returns the ID of its history entry.
func (w *world) delete(name string) string {
	w.Helper()
	return w.record(name, func(file confine.Writable) error { return file.Remove(w.Context(), true) })
}

func TestRemovingAnEntryKeepsTheOthersAfterTheHostIsRenamed(t *testing.T) {
	w := newWorld(t, "one/a=a", "one/b=b")
	older := w.delete("one/a")
	newer := w.delete("one/b")
	// Each new container has another host name.
	w.state.tag = "00000000"
	w.recover()
	w.must(w.state.Remove(older))
	undo := w.mustUndo(newer, false)
	w.wantFile("one/b", "b")
	w.must(w.state.Remove(newer))
	w.must(w.state.Remove(undo))
	w.wantNoLeftovers()
}

func TestASharedStashThatOthersCanEnterIsNotUsed(t *testing.T) {
	w := newWorld(t, "one/a=a")
	planted := "state/fencegen/stashes/" + w.state.sharedStashName()
	w.plant(planted+"/", planted+":755")
	w.wantStashAvoided(planted)
}

func TestAsRootASharedStashOfAnotherUserIsNotUsed(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder away")
	}
	w := newWorld(t, "one/a=a")
	planted := "state/fencegen/stashes/" + w.state.sharedStashName()
	w.plant(planted+"/", planted+":700")
	w.must(os.Chown(w.path(planted), 65534, 65534))
	w.wantStashAvoided(planted)
}

// wantStashAvoided requires that a delete keeps its file somewhere else, and can be undone.
func (w *world) wantStashAvoided(stash string) {
	w.Helper()
	id := w.delete("one/a")
	if kept := w.entries()[0].Actions[0].Kept.At; kept.Place == w.path(stash) {
		w.Errorf("the file is kept in %s", stash)
	}
	w.mustUndo(id, false)
	w.wantFile("one/a", "a")
}

// endsDuringCopy is a context that has ended once a stash holds a deleted file and a part of its copy.
type endsDuringCopy struct {
	context.Context
	stash string
}

func (e endsDuringCopy) Err() error {
	if names, _ := os.ReadDir(e.stash); len(names) > 1 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestACopyThatFailsLeavesNothingInTheSharedStash(t *testing.T) {
	w := newWorld(t, "one/a=secret")
	w.must(os.Link(w.path("one/a"), w.path("one/b")))
	ctx := endsDuringCopy{Context: t.Context(), stash: w.path("state/fencegen/stashes/" + w.state.sharedStashName())}
	id := w.record("one/a", func(file confine.Writable) error { return file.Remove(ctx, false) })
	w.must(w.state.Remove(id))
	if left := w.leftovers(); len(left) > 0 {
		t.Errorf("left over: %q", left)
	}
}

func TestWhatAnotherHostLeftInTheStateFolderIsSweptAfterADay(t *testing.T) {
	w := newWorld(t, "one/a=a")
	needed := w.delete("one/a")
	shared := "state/fencegen/stashes/" + w.state.sharedStashName()
	own := "state/fencegen/stashes/" + w.state.newStashName("aaaaaaaaaa")
	inRoot := "one/" + StashFolder + "/" + w.state.newStashName("aaaaaaaaaa")
	dead := []string{own + "/kept-1", shared + "/" + w.state.newStashName("aaaaaaaaaa") + "-kept-1"}
	w.plant(dead...)
	w.plant(inRoot + "/kept-1")
	w.state.tag = "00000000"

	// That host may be running, and its locks may not be seen here.
	w.recover()
	for _, name := range dead {
		w.wantFile(name, "")
	}
	for _, stash := range []string{shared, own, inRoot} {
		w.must(os.Chtimes(w.path(stash), time.Time{}, time.Now().Add(-abandonedAfter-time.Minute)))
	}
	w.recover()
	for _, name := range dead {
		if _, err := os.Lstat(w.path(name)); err == nil {
			t.Errorf("%s is left", name)
		}
	}
	// A stash in a root may be of another state folder, whose entries need it.
	w.wantFile(inRoot+"/kept-1", "")
	w.mustUndo(needed, false)
}
