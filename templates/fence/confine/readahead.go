package confine

import (
	"context"
	"slices"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// maxReaders bounds the goroutines that read the folders of one walk.
	maxReaders = 8
	// maxAhead is how many folders and entries may be read and not yet yielded before the reading ahead pauses.
	maxAhead = 1 << 14
)

// listing is one folder of a walk. It is read once, by the goroutine that claims it.
type listing struct {
	// parent and name say which folder this is. They are not set for the top of the walk.
	parent *listing
	name   string
	// depth is that of the folder's entries.
	depth int
	// folder and relative are made only when the folder is read, since it may have a million siblings.
	folder   *File
	relative string

	// claimed and done are guarded by folderReader.mu.
	claimed bool
	done    bool

	// The fields below are the outcome, and are valid once done is set.
	entries []Entry
	// subfolders has a listing for each entry that is a folder, unless the depth is used up.
	subfolders []*listing
	// skipped counts the entries that were read and left out.
	skipped int
	err     error
}

// folderReader reads the folders of one walk on several goroutines, ahead of the one that yields them.
type folderReader struct {
	options WalkOptions
	panics  Relay

	// mu guards the fields below. changed is signalled when one of them changes in a way that can end a wait.
	mu      sync.Mutex
	changed sync.Cond
	// unread is a stack with the folder that is needed soonest on top. It may also hold claimed folders.
	unread []*listing
	// ahead counts the folders and entries that have been read and not yet taken.
	ahead   int
	stopped bool
}

func newFolderReader(options WalkOptions) *folderReader {
	r := &folderReader{options: options}
	r.changed.L = &r.mu
	return r
}

// readAhead reads folders until the walk stops.
func (r *folderReader) readAhead(ctx context.Context) {
	for {
		l := r.claim(nil)
		if l == nil {
			return
		}
		r.read(ctx, l)
	}
}

// await returns once the needed folder has been read. If another goroutine is reading it,
// this one reads others in the meantime. It repeats any panic of the readers.
func (r *folderReader) await(ctx context.Context, needed *listing) {
	for {
		l := r.claim(needed)
		if l == nil {
			break
		}
		r.read(ctx, l)
	}
	r.panics.Repeat()
}

// claim waits for a folder that the caller must then read. That is the needed one if it is not nil
// and is unclaimed. It returns nil once the needed one has been read, or the walk has stopped.
func (r *folderReader) claim(needed *listing) *listing {
	r.mu.Lock()
	defer r.mu.Unlock()
	if needed != nil && !needed.claimed && !r.stopped {
		// Without this, the stack of a walk that has one reader would only grow.
		if len(r.unread) > 0 && r.unread[len(r.unread)-1] == needed {
			r.pop()
		}
		needed.claimed = true
		return needed
	}
	for !r.stopped {
		if needed != nil && needed.done {
			return nil
		}
		if len(r.unread) == 0 || r.ahead > maxAhead {
			r.changed.Wait()
			continue
		}
		next := r.pop()
		if !next.claimed {
			next.claimed = true
			return next
		}
	}
	return nil
}

// pop takes the top folder off the stack. The caller holds r.mu.
func (r *folderReader) pop() *listing {
	last := len(r.unread) - 1
	top := r.unread[last]
	r.unread[last] = nil // or the array would keep the folder in memory
	r.unread = r.unread[:last]
	return top
}

// read fills in a listing that the caller has claimed.
func (r *folderReader) read(ctx context.Context, l *listing) {
	// The listing is done even after a panic in Skip, or await would never return.
	defer r.finish(l)
	defer r.panics.Catch()
	if l.parent != nil {
		folder := l.parent.folder.child(l.name)
		folder.path = folder.path.AsFolder()
		l.folder = &folder
		l.relative = policy.Join(l.parent.relative, l.name)
	}
	l.entries, l.err = l.folder.list(ctx, func(entry Entry) bool {
		skip := r.skips(l, entry)
		if skip {
			l.skipped++
		}
		return skip
	})
	if l.depth == r.options.Depth {
		return
	}
	for _, entry := range l.entries {
		if entry.Type.IsDir() {
			l.subfolders = append(l.subfolders, &listing{parent: l, name: entry.Name, depth: l.depth + 1})
		}
	}
}

// skips reports whether the walk's options leave out an entry of the folder.
func (r *folderReader) skips(l *listing, entry Entry) bool {
	if !r.options.Ignored && l.folder.path.IgnoresEntry(entry.Name, entry.Type.IsDir()) {
		return true
	}
	return r.options.Skip != nil && r.options.Skip(Node{Entry: entry, in: l})
}

// finish marks a listing as read, and offers its subfolders to the readers.
func (r *folderReader) finish(l *listing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l.done = true
	r.ahead += 1 + len(l.entries)
	for _, subfolder := range slices.Backward(l.subfolders) {
		r.unread = append(r.unread, subfolder)
	}
	r.changed.Broadcast()
}

// take removes the content from a listing that has been read, which makes room to read further ahead.
// A caller of Walk may keep a Node, and with it the listing, which must then not keep its whole tree in memory.
func (r *folderReader) take(l *listing) (entries []Entry, subfolders []*listing) {
	entries = l.entries
	subfolders = l.subfolders
	l.entries = nil
	l.subfolders = nil

	r.mu.Lock()
	defer r.mu.Unlock()
	r.ahead -= 1 + len(entries)
	r.changed.Broadcast()
	return entries, subfolders
}

// stop makes every readAhead return once it has finished its current folder.
func (r *folderReader) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	r.changed.Broadcast()
}
