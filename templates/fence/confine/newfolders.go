package confine

import "sync"

// madeFolder is a folder that a change has made.
type madeFolder struct {
	ref entryRef
	dir string
	// retract takes the folder out of the history. It is nil if the folder is not in it.
	retract func()
}

// newFolders are the folders that running changes have made, and will take back if they fail.
// The record exists so that no folder is taken back after Mkdir has told a client that it is there.
type newFolders struct {
	// states maps a host path to its folderState. A folder that is not in it stays.
	states sync.Map
}

type folderState int

const (
	// provisional is a folder that its change will remove if it fails.
	provisional folderState = iota
	// beingTakenBack is a folder whose change has failed. It can no longer be kept.
	beingTakenBack
)

// create makes a provisional folder. It records it first, so that whoever sees the folder also finds the record.
func (n *newFolders) create(made madeFolder, mkdir func() error) error {
	_, recordedBefore := n.states.LoadOrStore(made.dir, provisional)
	err := mkdir()
	if err != nil && !recordedBefore {
		n.forget(made)
	}
	return err
}

// forget drops the record of a folder.
func (n *newFolders) forget(made madeFolder) { n.states.Delete(made.dir) }

// keep makes sure that no change takes the folder back. It returns false if one is doing so.
func (n *newFolders) keep(dir string) bool {
	n.states.CompareAndDelete(dir, provisional)
	state, _ := n.states.Load(dir)
	return state != beingTakenBack
}

// takeBack removes the folder, unless it is to be kept or holds something.
func (n *newFolders) takeBack(made madeFolder) {
	if !n.states.CompareAndSwap(made.dir, provisional, beingTakenBack) {
		return
	}
	if info, err := made.ref.lstat(); err != nil || !info.IsDir() {
		return
	}
	// This fails if another call has put something in it.
	err := made.ref.folder.Remove(made.ref.name)
	if err == nil && made.retract != nil {
		made.retract()
	}
}
