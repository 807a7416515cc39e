package confine

import (
	"context"
	"iter"
	"runtime"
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
	// Progress is called from time to time with the number of entries so far, which grows with each call.
	Progress func(visited int)
}

// Node is an entry that a walk has found.
type Node struct {
	Entry
	// Unreadable marks a folder whose entries could not be listed.
	Unreadable bool
	// in is the folder that holds the entry.
	in *listing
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
	content, err := folder.disk().openFile(policy.Join(folder.relative(), n.Name))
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
		// The readers also stop in the middle of a folder once the caller has seen enough.
		ctx, cancel := context.WithCancel(ctx)
		reader := newFolderReader(options)
		var readers sync.WaitGroup
		defer readers.Wait()
		defer cancel()
		defer reader.stop()
		// This goroutine is one of the readers.
		for range min(runtime.GOMAXPROCS(0), maxReaders) - 1 {
			readers.Go(func() { reader.readAhead(ctx) })
		}
		top := &listing{folder: &f, depth: 1}
		reader.await(ctx, top)
		if top.err != nil {
			yield(Node{}, top.err)
			return
		}
		w := &walker{reader: reader, progress: options.Progress, yield: yield}
		w.yieldTree(ctx, top)
	}
}

// walker yields the entries of a walk in order, on the caller's goroutine.
type walker struct {
	reader   *folderReader
	progress func(visited int)
	yield    func(Node, error) bool
	visited  int
}

// yieldTree yields the entries of a folder that has been read, and all below them.
// It reports whether the walk may go on.
func (w *walker) yieldTree(ctx context.Context, l *listing) bool {
	entries, subfolders := w.reader.take(l)
	w.countVisited(l.skipped + min(len(entries), checkEvery))
	if w.yieldIfEnded(ctx) {
		return false
	}
	for i, entry := range entries {
		if i > 0 && i%checkEvery == 0 {
			w.countVisited(min(len(entries)-i, checkEvery))
			if w.yieldIfEnded(ctx) {
				return false
			}
		}
		var inside *listing
		if entry.Type.IsDir() && len(subfolders) > 0 {
			inside = subfolders[0]
			subfolders[0] = nil // or it would stay in memory until its last sibling is done
			subfolders = subfolders[1:]
		}
		if !w.yieldEntry(ctx, Node{Entry: entry, in: l}, inside) {
			return false
		}
	}
	return true
}

// yieldEntry yields one node, and then its own entries if inside is not nil.
// It reports whether the walk may go on.
func (w *walker) yieldEntry(ctx context.Context, node Node, inside *listing) bool {
	if inside == nil {
		return w.yield(node, nil)
	}
	w.reader.await(ctx, inside)
	if inside.err != nil {
		// A folder that was not read because the walk has ended is not reported as unreadable.
		if w.yieldIfEnded(ctx) {
			return false
		}
		node.Unreadable = true
	}
	return w.yield(node, nil) && w.yieldTree(ctx, inside)
}

// countVisited counts more entries, and reports the progress.
func (w *walker) countVisited(entries int) {
	w.visited += entries
	// A client may reject progress that does not grow.
	if entries > 0 && w.progress != nil {
		w.progress(w.visited)
	}
}

// yieldIfEnded yields the context's error if it has one, and reports whether it did.
func (w *walker) yieldIfEnded(ctx context.Context) bool {
	err := ctx.Err()
	if err != nil {
		w.yield(Node{}, err)
	}
	return err != nil
}
