package memory

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// smallFile is the most that a command loads without a reservation.
	smallFile = int64(256 * policy.KiB)
	// copies is about how often a command has a file's text in memory, with the driver's buffers.
	copies = 6
)

// withBudget runs a command that may load a file of the given size. A file's size
// is known only inside the transaction, where no call may wait for memory. So a
// command that meets a larger file is rolled back, waits outside, and runs again.
func withBudget(ctx context.Context, call *guard.Call, run func(loadable int64) error) error {
	loadable := smallFile
	for {
		err := run(loadable)
		large, ok := errors.AsType[*largeFileError](err)
		if !ok {
			return err
		}
		// The margin keeps a file that others add to from sending the command back every time.
		loadable = large.size + large.size/4
		if err := call.Reserve(ctx, copies*loadable); err != nil {
			return err
		}
	}
}

type largeFileError struct {
	size int64
}

func (e *largeFileError) Error() string {
	return fmt.Sprintf("no memory is reserved for a file of %d bytes", e.size)
}

// meteredTree loads no file that is larger than its command has reserved memory for.
// Every command asks for a file's entry before its text, so the size costs no query.
type meteredTree struct {
	Tree
	loadable int64
	largest  int64
}

func (t *meteredTree) Stat(file confine.File) (Entry, error) {
	entry, err := t.Tree.Stat(file)
	t.largest = max(t.largest, entry.Size)
	return entry, err
}

func (t *meteredTree) Read(file confine.File) (string, error) {
	if t.largest > t.loadable {
		return "", &largeFileError{size: t.largest}
	}
	return t.Tree.Read(file)
}

func (t *meteredTree) Update(file confine.Writable, edit func(string) (string, error)) error {
	if t.largest > t.loadable {
		return &largeFileError{size: t.largest}
	}
	return t.Tree.Update(file, edit)
}

// checkLoadable refuses to grow a file past what can be loaded whole, as every view and edit must.
func checkLoadable(file confine.File, oldSize, newSize int) error {
	if newSize <= oldSize || policy.Size(newSize) <= confine.MaxLoad {
		return nil
	}
	return &policy.Refusal{
		Reason: policy.ReasonLimit,
		Cause:  fmt.Sprintf("%q would be %d bytes, and a memory file can have at most %s", file.Name(), newSize, confine.MaxLoad),
		Next:   "Write less, or split it into several files.",
	}
}
