package state

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// idLength makes an ID short enough to type. Its 50 random bits keep the entries of one user apart.
const idLength = 10

func isID(text string) bool {
	return len(text) == idLength && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Transaction is one call's change. It has stashes, and is applied at most once.
// It may be begun in one call and applied in a later one, with that call's folders.
type Transaction struct {
	state  *State
	id     string
	origin Origin
	// undoes is the ID of the entry that it undoes.
	undoes string
	// shares is set for a file tool's call, which uses the shared stash where it can.
	shares bool

	// applying is locked while a batch is applied, so that Close cannot take the stashes from under it.
	applying sync.Mutex
	// mutex guards the fields below.
	mutex sync.Mutex
	// stashes are by the Dir of their place.
	stashes map[string]*heldStash
	// kept has the names that Close leaves, by the Dir of their stash.
	kept    map[string]map[string]bool
	applied bool
	closed  bool
	// unfinished is set if a journal is left, whose recovery needs all of the stashes.
	unfinished bool
}

// Begin starts a transaction, and does no I/O. The caller must close it.
func (s *State) Begin(o Origin) *Transaction {
	return &Transaction{
		state:   s,
		id:      strings.ToLower(rand.Text()[:idLength]),
		origin:  o,
		stashes: map[string]*heldStash{},
	}
}

// ID returns the ID that the transaction's entry will have.
func (t *Transaction) ID() string { return t.id }

func (t *Transaction) header() header {
	return header{Format: formatVersion, ID: t.id, Time: time.Now().UTC(), Origin: t.origin, Undoes: t.undoes}
}

var errClosed = errors.New("the transaction has ended")

// Stash returns the transaction's stash for a place, which is made at its first use. Close closes it.
func (t *Transaction) Stash(f confine.Folder) (*Stash, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.closed {
		return nil, errClosed
	}
	place := f.Location().Place
	if t.stashes[place] == nil {
		held, err := t.state.makeStash(f, t.id, t.shares)
		if err != nil {
			return nil, err
		}
		t.stashes[place] = held
	}
	return t.stashes[place].Stash, nil
}

// keep has Close leave what the actions keep.
func (t *Transaction) keep(actions []confine.Action) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.kept = keptNames(actions)
}

// stashAt returns the transaction's own stash with that Dir, or nil.
func (t *Transaction) stashAt(dir string) *Stash {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, held := range t.stashes {
		if held.Dir == dir {
			return held.Stash
		}
	}
	return nil
}

// leaveUnfinished has Close leave the stashes as they are.
func (t *Transaction) leaveUnfinished() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.unfinished = true
}

// Close removes all in the stashes that no entry keeps. A large removal goes on in the background.
// It waits for an Apply or an Undo that is running, and may be called more than once.
func (t *Transaction) Close() {
	t.applying.Lock()
	defer t.applying.Unlock()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	stashes := t.stashes
	kept := t.kept
	t.stashes = nil
	t.closed = true
	if t.unfinished || len(stashes) == 0 {
		for _, held := range stashes {
			held.release()
		}
		return
	}
	waitBriefly(func() {
		for _, held := range stashes {
			if err := t.state.clearStash(held, kept[held.Dir]); err != nil {
				t.state.log.Warn("a stash could not be cleared", "stash", held.Dir, "error", err)
			}
			held.release()
		}
	})
}
