package confine

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// WalkOptions narrow a walk.
type WalkOptions struct {
	// Depth is how many levels to visit. Zero visits all.
	Depth int
	// Ignored includes what the root's ignore patterns match.
	Ignored bool
	// Skip leaves an entry out, with all below it. It is called concurrently.
	Skip func(Node) bool
	// Progress is told, again and again, the growing number of entries so far.
	Progress func(visited int)
}

// Node is an entry that a walk has found.
type Node struct {
	Entry
	// Unreadable marks a folder whose entries could not be listed.
	Unreadable bool
	in         *listing
}

// Folder returns the slash-separated path from the start of the walk to the folder that holds the node.
func (n Node) Folder() string { return n.in.relative }

// Path returns the slash-separated path from the start of the walk.
func (n Node) Path() string { return policy.Join(n.in.relative, n.Name) }

// Depth is 1 for the entries of the folder at which the walk starts.
func (n Node) Depth() int { return n.in.depth }

// File returns the node's handle.
func (n Node) File() File {
	file := n.in.folder.child(n.Name)
	if n.Type.IsDir() {
		file.path = file.path.AsFolder()
	}
	return file
}

// Open is File().Open() without the cost of a handle.
func (n Node) Open() (*Content, error) {
	folder := n.in.folder
	content, err := folder.disk().open(policy.Join(folder.relative(), n.Name))
	if err != nil {
		return nil, n.File().fail(err)
	}
	return content, nil
}

// Walk yields all that is below a folder and is not denied: each folder's entries
// by name, and a folder before what it holds. It enters no link. Folders are read
// ahead in parallel, but only so far, so memory does not grow with the tree.
func (f File) Walk(ctx context.Context, options WalkOptions) iter.Seq2[Node, error] {
	return func(yield func(Node, error) bool) {
		// Readers also stop in the middle of a folder once the caller has seen enough.
		ctx, stop := context.WithCancel(ctx)
		w := &walker{options: options}
		w.changed.L = &w.mu
		var readers sync.WaitGroup
		defer readers.Wait()
		defer stop()
		defer w.update(func() { w.stopped = true })
		for range min(runtime.GOMAXPROCS(0), maxReaders) - 1 {
			readers.Go(func() { w.readAhead(ctx) })
		}
		top := &listing{folder: &f, depth: 1}
		w.await(ctx, top)
		if top.err != nil {
			yield(Node{}, top.err)
			return
		}
		w.emit(ctx, top, yield)
	}
}

const (
	maxReaders = 8
	// maxAhead is how many folders and entries may be waiting for their turn.
	maxAhead = 1 << 14
	// checkEvery is how many entries of one folder pass between two looks at the context.
	checkEvery = 256
)

// listing is a folder that is read once, by whoever needs it first.
type listing struct {
	// parent and name say which folder this is. The rest is made of them only
	// when it is read, since one folder may hold a million others.
	parent   *listing
	name     string
	folder   *File
	relative string
	depth    int

	// claimed and done belong to the walker's lock.
	claimed, done bool
	entries       []Entry
	// folders has a listing for each entry that is a folder, unless the depth is used up.
	folders []*listing
	// skipped counts the entries that were read and left out.
	skipped int
	err     error
}

type walker struct {
	options WalkOptions
	visited int
	panics  Relay

	mu      sync.Mutex
	changed sync.Cond
	// unread is a stack with the folder that is needed soonest on top.
	unread  []*listing
	ahead   int
	stopped bool
}

func (w *walker) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.changed.Broadcast()
}

func (w *walker) readAhead(ctx context.Context) {
	for l := w.claim(nil); l != nil; l = w.claim(nil) {
		w.read(ctx, l)
	}
}

// await returns once the folder is read. While another goroutine is at it, this one reads further ahead.
func (w *walker) await(ctx context.Context, needed *listing) {
	for l := w.claim(needed); l != nil; l = w.claim(needed) {
		w.read(ctx, l)
	}
	w.panics.Repeat()
}

// claim returns a folder to read, the needed one first. It returns nil once that is read, or the walk has stopped.
func (w *walker) claim(needed *listing) *listing {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.stopped && (needed == nil || !needed.done) {
		l := needed
		if l == nil || l.claimed {
			last := len(w.unread) - 1
			if last < 0 || w.ahead > maxAhead {
				w.changed.Wait()
				continue
			}
			l, w.unread[last], w.unread = w.unread[last], nil, w.unread[:last]
		} else if last := len(w.unread) - 1; last >= 0 && w.unread[last] == l {
			w.unread[last], w.unread = nil, w.unread[:last]
		}
		if !l.claimed {
			l.claimed = true
			return l
		}
	}
	return nil
}

func (w *walker) read(ctx context.Context, l *listing) {
	defer w.update(func() {
		l.done = true
		w.ahead += 1 + len(l.entries)
		for _, folder := range slices.Backward(l.folders) {
			w.unread = append(w.unread, folder)
		}
	})
	defer w.panics.Catch()
	if l.parent != nil {
		folder := l.parent.folder.child(l.name)
		folder.path = folder.path.AsFolder()
		l.folder = &folder
		l.relative = policy.Join(l.parent.relative, l.name)
	}
	l.entries, l.err = l.folder.list(ctx, func(e Entry) bool {
		skip := !w.options.Ignored && l.folder.path.IgnoresEntry(e.Name, e.Type.IsDir()) ||
			w.options.Skip != nil && w.options.Skip(Node{Entry: e, in: l})
		if skip {
			l.skipped++
		}
		return skip
	})
	for _, e := range l.entries {
		if e.Type.IsDir() && l.depth != w.options.Depth {
			l.folders = append(l.folders, &listing{parent: l, name: e.Name, depth: l.depth + 1})
		}
	}
}

func (w *walker) emit(ctx context.Context, l *listing, yield func(Node, error) bool) bool {
	entries, folders := l.entries, l.folders
	l.entries, l.folders = nil, nil // nodes keep the listing alive, and must not keep its tree
	w.update(func() { w.ahead -= 1 + len(entries) })
	if !w.advance(ctx, l.skipped+min(len(entries), checkEvery), yield) {
		return false
	}
	for i, e := range entries {
		if i > 0 && i%checkEvery == 0 && !w.advance(ctx, min(len(entries)-i, checkEvery), yield) {
			return false
		}
		node := Node{Entry: e, in: l}
		var inside *listing
		if e.Type.IsDir() && len(folders) > 0 {
			inside = folders[0]
			folders[0] = nil // or it would stay in memory until its last sibling is done
			folders = folders[1:]
			w.await(ctx, inside)
			if inside.err != nil && !w.advance(ctx, 0, yield) {
				return false
			}
			node.Unreadable = inside.err != nil
		}
		if !yield(node, nil) || inside != nil && !w.emit(ctx, inside, yield) {
			return false
		}
	}
	return true
}

// advance counts more entries, and reports whether the walk may go on.
func (w *walker) advance(ctx context.Context, entries int, yield func(Node, error) bool) bool {
	// A client may reject progress that does not grow.
	if w.visited += entries; entries > 0 && w.options.Progress != nil {
		w.options.Progress(w.visited)
	}
	if err := ctx.Err(); err != nil {
		yield(Node{}, err)
		return false
	}
	return true
}
