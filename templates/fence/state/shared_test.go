//go:build unix

package state

import (
	"os"
	"path/filepath"
	"testing"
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
