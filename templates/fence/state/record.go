package state

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// A file tool's change needs no journal, since it ends in one rename. Its action is added to the
// entry's file before that rename, with an unconfirmed line after it, which is cut off once the rename
// is made. So a server that is killed leaves at most one action in doubt, and [State.Settle] decides it.

// Recording makes one entry of all that a call changes through its handles. It implements [confine.Recorder].
type Recording struct {
	transaction *Transaction

	// mutex guards the fields below. It is held during each change, so that the actions are in the order of the changes.
	mutex sync.Mutex
	// file is nil until the first change. It is locked, so that the entry is neither undone nor pruned before it is whole.
	file *os.File
	// folder holds the file.
	folder *os.Root
	// size is the length of the confirmed lines.
	size  int64
	lines []*recordedLine
	// stopped is the error of every further change.
	stopped error
}

// recordedLine is an action, and where it is in the file.
type recordedLine struct {
	action confine.Action
	start  int64
	length int
}

var errFinished = errors.New("the call has ended")

// Record starts the recording of one call, and does no I/O. The caller must finish it.
func (s *State) Record(o Origin) *Recording {
	transaction := s.Begin(o)
	transaction.shares = true
	return &Recording{transaction: transaction}
}

// Stash implements [confine.Recorder].
func (r *Recording) Stash(f confine.Folder) (*Stash, error) { return r.transaction.Stash(f) }

// Record implements [confine.Recorder].
func (r *Recording) Record(intent confine.Intent, change func() error) (retract func(), err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.stopped != nil {
		return nil, r.stopped
	}
	line, err := r.announce(intent)
	if err == nil {
		err = change()
	}
	if err != nil {
		r.cut()
		return nil, err
	}
	r.lines = append(r.lines, line)
	r.size = line.start + int64(line.length)
	r.cut()
	return func() { r.retract(line) }, nil
}

// announce writes an action as unconfirmed. Before the first one it makes the file, and writes its header.
func (r *Recording) announce(intent confine.Intent) (*recordedLine, error) {
	var first []byte
	var err error
	if r.size == 0 {
		first, err = encodeLine(r.transaction.header())
		if err != nil {
			return nil, err
		}
	}
	text, err := encodeLine(fileRecord{Actions: []confine.Action{intent.Action}})
	if err != nil {
		return nil, err
	}
	last, err := encodeUnconfirmed(intent.Before)
	if err != nil {
		return nil, err
	}
	if r.file == nil {
		if err := r.create(intent.Place); err != nil {
			return nil, err
		}
	}
	if _, err := r.file.WriteAt(slices.Concat(first, text, last), r.size); err != nil {
		return nil, err
	}
	// A sync would more than double the time of a small write. A delete can afford one.
	if intent.Action.Kind == confine.StepRemove {
		if err := r.file.Sync(); err != nil {
			return nil, err
		}
	}
	return &recordedLine{action: intent.Action, start: r.size + int64(len(first)), length: len(text)}, nil
}

// create makes and locks the entry's file, which it files under the place.
func (r *Recording) create(place string) error {
	folder, err := r.transaction.state.openFolder(entriesOf(place))
	if err != nil {
		return err
	}
	file, err := createLocked(folder, r.transaction.id)
	if err != nil {
		folder.Close()
		return err
	}
	r.folder = folder
	r.file = file
	return nil
}

// cut takes all but the confirmed lines off the file. If it cannot, no further line may follow them.
func (r *Recording) cut() {
	if r.file == nil {
		return
	}
	if err := r.file.Truncate(r.size); err != nil {
		r.stopped = err
	}
}

// retract overwrites a line with a record that has no action. That takes no room, and the disk may be full.
func (r *Recording) retract(line *recordedLine) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file == nil {
		return
	}
	blank := bytes.Repeat([]byte(" "), line.length-len("\n"))
	copy(blank, "{}")
	if _, err := r.file.WriteAt(blank, line.start); err == nil {
		r.lines = slices.DeleteFunc(r.lines, func(other *recordedLine) bool { return other == line })
	}
}

// Finish ends the recording, and returns the ID of its entry, or "" if nothing was changed. A later change fails.
func (r *Recording) Finish() (id string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.stopped = errFinished
	actions := make([]confine.Action, len(r.lines))
	for i, line := range r.lines {
		actions[i] = line.action
	}
	r.transaction.keep(actions)
	r.transaction.Close()
	if r.file == nil {
		return ""
	}
	defer r.folder.Close()
	r.file.Close()
	r.file = nil
	if len(actions) == 0 {
		_ = r.folder.Remove(r.transaction.id) // if it stays, it is settled or pruned
		return ""
	}
	return r.transaction.id
}
