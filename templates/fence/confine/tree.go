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

// fileID tells the files of one machine apart. It is zero on Windows.
type fileID struct{ device, inode uint64 }

// version tells whether an entry has been replaced or written. A folder's size and
// time are left out, since they also change with the temporary files in it.
type version struct {
	id       fileID
	kind     fs.FileMode
	size     int64
	modified int64
}

func versionOf(info fs.FileInfo) version {
	v := version{id: idOf(info), kind: typeOf(info)}
	if !info.IsDir() {
		v.size = info.Size()
		v.modified = info.ModTime().UnixNano()
	}
	return v
}

// tree is an entry and all below it, as a survey found them. A copy or a delete
// goes by it, and so touches nothing that has not been checked.
type tree struct {
	name string
	version
	// entries are sorted by name.
	entries []tree
}

func (t tree) equal(other tree) bool {
	return t.name == other.name && t.version == other.version && slices.EqualFunc(t.entries, other.entries, tree.equal)
}

func (t tree) count() int {
	total := 1
	for _, entry := range t.entries {
		total += entry.count()
	}
	return total
}

// finding is one entry that a survey has come to.
type finding struct {
	site site
	info fs.FileInfo
	// from is the entry's path, and to the one that it would have after a move or a copy.
	from, to policy.Path
	isTop    bool
}

// survey checks a tree before it is moved, copied or deleted.
type survey struct {
	// locker, unless it is nil, locks each folder before it is listed, as far as it can spare the handles.
	locker *change
	check  func(finding) error
	permit *permit
	// visited counts the entries so far.
	visited int
}

// run checks the entry at the site, which has the path from, and all below it. It enters no link.
// It finds denied entries too, and leaves out only the temporary files of servers.
func (s survey) run(ctx context.Context, at site, from, to policy.Path) (tree, error) {
	info, err := at.Lstat(at.name)
	if err != nil {
		return tree{}, err
	}
	return s.visit(ctx, finding{site: at, info: info, from: from, to: to, isTop: true})
}

func (s *survey) visit(ctx context.Context, found finding) (tree, error) {
	if err := ctx.Err(); err != nil {
		return tree{}, err
	}
	s.visited++
	if s.visited == manyEntries && !s.permit.tryTake() {
		return tree{}, errNeedsPermit
	}
	found.from = asKind(found.from, found.info)
	found.to = asKind(found.to, found.info)
	if err := s.check(found); err != nil {
		return tree{}, err
	}
	t := tree{name: found.site.name, version: versionOf(found.info)}
	if !found.info.IsDir() {
		return t, nil
	}
	if len(found.from.Relative()) >= policy.MaxPathLength {
		return tree{}, syscall.ENAMETOOLONG
	}
	folder, err := found.site.enter()
	if err != nil {
		return tree{}, err
	}
	defer folder.close()
	if err := s.lock(ctx, found, folder); err != nil {
		return tree{}, err
	}
	err = eachName(ctx, folder.Root, func(name string) error {
		if madeByServer(name) {
			return nil
		}
		info, err := folder.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		entry, err := s.visit(ctx, finding{site: folder.named(name), info: info, from: found.from.Child(name), to: found.to.Child(name)})
		t.entries = append(t.entries, entry)
		return err
	})
	slices.SortFunc(t.entries, func(a, b tree) int { return strings.Compare(a.name, b.name) })
	return t, err
}

// lock locks the folder that was opened for a finding, and makes sure that it still has its name.
func (s *survey) lock(ctx context.Context, found finding, folder site) error {
	if s.locker == nil || !s.locker.canSpareLock() {
		return nil
	}
	if err := s.locker.lock(ctx, folder); err != nil {
		return err
	}
	info, err := found.site.Lstat(found.site.name)
	if err != nil || idOf(info) != folder.id {
		return errStale
	}
	return nil
}

// asKind tells the policy whether the path is a folder's, since a pattern may free only those.
func asKind(p policy.Path, info fs.FileInfo) policy.Path {
	if info.IsDir() {
		return p.AsFolder()
	}
	return p.AsFile()
}

// entry returns the handle of the name itself, rather than of where a link there leads.
func (w Writable) entry() (Writable, error) {
	if err := w.usable(policy.Write); err != nil {
		return w, err
	}
	var refusal *policy.Refusal
	w.path, refusal = w.reach.resolve(w.Name(), policy.Relink)
	if refusal != nil {
		return w, refusal
	}
	return w, w.usable(policy.Relink)
}

// checkChange refuses to add or remove an entry of the tree at top.
func checkChange(top, entry policy.Path, info fs.FileInfo) error {
	refusal := top.CheckEntry(entry, policy.Relink)
	if refusal == nil && typeOf(info) == fs.ModeSymlink {
		refusal = entry.CheckLink()
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

// rehearse runs a survey of the file that takes no locks.
func (f File) rehearse(ctx context.Context, to policy.Path, check func(finding) error) error {
	s, err := openSite(f, f.relative())
	if err != nil {
		return err
	}
	defer s.close()
	_, err = survey{check: check, permit: f.reach.treePermit}.run(ctx, s, f.path, to)
	return err
}

// seize surveys what is to be moved or deleted, and locks other servers out of it. A file is locked by its
// folder. A folder is locked by itself and the folders in it, so that changes beside it need not wait.
func (c *change) seize(ctx context.Context, f File, to policy.Path, check func(finding) error) (site, tree, error) {
	s, err := c.open(ctx, f, f.relative(), 0)
	if err != nil {
		return site{}, tree{}, err
	}
	if err := c.lockSite(ctx, s); err != nil {
		return site{}, tree{}, err
	}
	checkAndUnlock := func(found finding) error {
		if found.isTop && found.info.IsDir() {
			c.unlock(s)
		}
		return check(found)
	}
	t, err := survey{locker: c, check: checkAndUnlock, permit: f.reach.treePermit}.run(ctx, s, f.path, to)
	return s, t, err
}

func (f File) child(name string) File { return f.reach.File(f.path.Child(name)) }
