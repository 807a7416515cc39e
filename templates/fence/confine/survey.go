package confine

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// survey checks every entry of a tree before any of it is moved, copied or deleted. It enters
// no link. It also finds denied entries, and leaves out only the temporary files of servers.
type survey struct {
	// source is the top of the tree.
	source File
	// destination is the path that the top will have. For a delete it is the source's own.
	destination policy.Path
	// check is called for each entry, a folder before what it holds. Its first error ends the survey.
	check func(surveyedEntry) error
	// lockFor, unless it is nil, is the change that locks each folder before it is listed.
	lockFor *change

	// visited counts the entries so far.
	visited int
}

// surveyedEntry is one entry that a survey has come to.
type surveyedEntry struct {
	ref  entryRef
	info fs.FileInfo
	// from is the entry's path.
	from policy.Path
	// to is the path that it would have after a move or a copy.
	to    policy.Path
	isTop bool
}

// run surveys the tree, whose top the caller has opened.
func (s survey) run(ctx context.Context, top entryRef) (tree, error) {
	info, err := top.lstat()
	if err != nil {
		return tree{}, err
	}
	return s.visit(ctx, surveyedEntry{ref: top, info: info, from: s.source.path, to: s.destination, isTop: true})
}

// rehearse opens and surveys the tree outside any change, and so takes no locks.
func (s survey) rehearse(ctx context.Context) error {
	top, err := openRef(s.source, s.source.relative())
	if err != nil {
		return err
	}
	defer top.close()
	_, err = s.run(ctx, top)
	return err
}

// openAndLock opens and surveys a tree that is to be moved or deleted, and locks other servers
// out of it. For a file it locks the folder that holds it. For a folder it locks that folder
// and those in it, and not the one above, so that changes beside it need not wait.
func (s survey) openAndLock(ctx context.Context, c *change) (entryRef, tree, error) {
	top, err := c.open(s.source, s.source.relative())
	if err != nil {
		return entryRef{}, tree{}, err
	}
	if err := c.lockAndVerify(ctx, top); err != nil {
		return entryRef{}, tree{}, err
	}
	locking := s
	locking.lockFor = c
	locking.check = func(entry surveyedEntry) error {
		if entry.isTop && entry.info.IsDir() {
			c.unlock(top)
		}
		return s.check(entry)
	}
	found, err := locking.run(ctx, top)
	return top, found, err
}

// visit checks one entry and all below it.
func (s *survey) visit(ctx context.Context, entry surveyedEntry) (tree, error) {
	if err := ctx.Err(); err != nil {
		return tree{}, err
	}
	s.visited++
	if s.visited == manyEntries && !s.source.reach.treePermit.tryTake() {
		return tree{}, errNeedsPermit
	}
	entry.from = withTypeOf(entry.from, entry.info)
	entry.to = withTypeOf(entry.to, entry.info)
	if err := s.check(entry); err != nil {
		return tree{}, err
	}
	found := tree{name: entry.ref.name, version: versionOf(entry.info)}
	if !entry.info.IsDir() {
		return found, nil
	}
	entries, err := s.visitFolder(ctx, entry)
	found.entries = entries
	return found, err
}

// visitFolder checks all that a folder holds, and returns it sorted by name.
func (s *survey) visitFolder(ctx context.Context, parent surveyedEntry) ([]tree, error) {
	if len(parent.from.Relative()) >= policy.MaxPathLength {
		return nil, syscall.ENAMETOOLONG
	}
	inside, err := parent.ref.enter()
	if err != nil {
		return nil, err
	}
	defer inside.close()
	if err := s.lockFolder(ctx, parent.ref, inside); err != nil {
		return nil, err
	}
	var entries []tree
	err = eachName(ctx, inside.folder, func(name string) error {
		if madeByServer(name) {
			return nil
		}
		ref := inside.withName(name)
		info, err := ref.lstat()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		found, err := s.visit(ctx, surveyedEntry{ref: ref, info: info, from: parent.from.Child(name), to: parent.to.Child(name)})
		entries = append(entries, found)
		return err
	})
	slices.SortFunc(entries, func(a, b tree) int { return strings.Compare(a.name, b.name) })
	return entries, err
}

// lockFolder locks the folder at ref, which was opened as inside, and makes sure that it still
// has its name. It does nothing if the survey takes no locks, or the change may take no more.
func (s *survey) lockFolder(ctx context.Context, ref, inside entryRef) error {
	if s.lockFor == nil || !s.lockFor.mayLockMore() {
		return nil
	}
	if err := s.lockFor.lock(ctx, inside); err != nil {
		return err
	}
	info, err := ref.lstat()
	if err != nil || idOf(info) != inside.folderID {
		return errStale
	}
	return nil
}

// withTypeOf marks the path as a folder's or a file's, since a pattern may allow only folders.
func withTypeOf(p policy.Path, info fs.FileInfo) policy.Path {
	if info.IsDir() {
		return p.AsFolder()
	}
	return p.AsFile()
}
