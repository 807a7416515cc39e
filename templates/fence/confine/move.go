package confine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// MoveTo renames a file, link or folder, and never overwrites. Every entry must
// be free to change under both its old and its new name.
func (w Writable) MoveTo(ctx context.Context, target Writable) error {
	w, err := w.entry()
	if err != nil {
		return err
	}
	target, err = target.entry()
	if err != nil {
		return err
	}
	w.rehearsal = w.rehearsal || target.rehearsal
	m := move{source: w.File, target: target}
	rehearse := func() error {
		if err := w.checkTransfer(target); err != nil {
			return err
		}
		return w.fail(w.rehearse(ctx, target.path, m.check))
	}
	return w.apply(ctx, []claim{claimTree(w.File), claimTree(target.File)}, rehearse, func(c *change) error { return m.run(ctx, c) })
}

// checkTransfer checks the two ends of a move or a copy.
func (f File) checkTransfer(target Writable) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	const separator = string(os.PathSeparator)
	if strings.HasPrefix(target.HostPath(), strings.TrimSuffix(f.HostPath(), separator)+separator) {
		return f.fail(errors.New("it cannot be put inside itself"))
	}
	taken, err := target.disk().lstat(target.relative())
	switch {
	case err == nil && taken.IsDir():
		return target.fail(fmt.Errorf("%w; the destination is the whole new path, not the folder to put it in", syscall.EEXIST))
	case err == nil:
		return target.fail(syscall.EEXIST)
	case target.path.WantsFolder() && !info.IsDir():
		return target.fail(errors.New("the destination is the new name of the file, so it cannot end in a slash"))
	}
	return nil
}

// checkSize refuses a file that is too large for the root that it would be put in.
func checkSize(found finding) error {
	if refusal := found.to.CheckSize(found.info.Size()); refusal != nil && found.info.Mode().IsRegular() {
		return refusal
	}
	return nil
}

type move struct {
	source File
	target Writable
}

func (m move) check(found finding) error {
	if err := checkChange(m.source.path, found.from, found.info); err != nil {
		return err
	}
	if err := checkChange(m.target.path, found.to, found.info); err != nil {
		return err
	}
	if found.from.Place().Root == found.to.Place().Root {
		return nil // the root holds the file already, whatever its size
	}
	return checkSize(found)
}

// checkAcross also finds what could not be copied, or could not be deleted afterwards.
func (m move) checkAcross(found finding) error {
	if err := m.check(found); err != nil {
		return err
	}
	if err := checkCopyable(found); err != nil {
		return err
	}
	reason := mayRemove(found.site, found.info)
	if !found.isTop && errors.Is(reason, syscall.EACCES) && ownsFolder(found.site) {
		return nil
	}
	return checkRemovable(found, reason)
}

func (m move) run(ctx context.Context, c *change) error {
	if err := m.source.checkTransfer(m.target); err != nil {
		return err
	}
	from, found, err := c.seize(ctx, m.source, m.target.path, m.check)
	if err != nil {
		return m.source.fail(err)
	}
	to, err := c.open(ctx, m.target.File, m.target.relative(), m.target.permit(0o777))
	if err != nil {
		return m.target.fail(err)
	}
	if err := m.lockEnds(ctx, c, from, to); err != nil {
		return err
	}
	// The lock keeps out only servers, and the new name was checked for this kind of entry.
	if info, err := from.Lstat(from.name); err != nil || typeOf(info) != found.kind {
		return m.source.fail(errStale)
	}
	err = renameNew(from, to)
	if crossesDevices(err) {
		return m.across(ctx, c, from, to)
	}
	if err != nil {
		return m.target.fail(err)
	}
	return m.target.fail(syncChanged(to, from))
}

// lockEnds locks the folders of the old and of the new name.
func (m move) lockEnds(ctx context.Context, c *change, from, to site) error {
	if err := c.lockSite(ctx, from); err != nil {
		return m.source.fail(err)
	}
	if err := c.lockSite(ctx, to); err != nil {
		return m.target.fail(err)
	}
	return m.source.fail(ctx.Err())
}

// across moves an entry to another device. The source goes only once the whole copy is on the disk.
func (m move) across(ctx context.Context, c *change, from, to site) error {
	found, err := survey{check: m.checkAcross, permit: m.source.reach.treePermit}.run(ctx, from, m.source.path, m.target.path)
	if err != nil {
		return m.source.fail(err)
	}
	stopHolding := holdInode(from, found)
	defer stopHolding()
	c.sweep(ctx, to)
	// Changes beside the two names need not wait for the copy. That leaves a single file
	// unlocked, so once it has been found changed, the next attempt keeps its folder's lock.
	if c.retries == 0 || found.kind.IsDir() {
		c.unlock(from)
		c.unlock(to)
	}
	staged := c.temporary(to)
	mover := copier{target: m.target.path, moved: true}
	if err := mover.copy(ctx, from, staged, found); err != nil {
		return m.target.fail(err)
	}
	if found.kind.IsDir() {
		if err := m.checkUnchanged(ctx, from, found); err != nil {
			return err
		}
	}
	if err := m.lockEnds(ctx, c, from, to); err != nil {
		return err
	}
	if info, err := from.Lstat(from.name); err != nil || versionOf(info) != found.version {
		return m.source.fail(errStale)
	}
	if err := renameNew(staged, to); err != nil {
		return m.target.fail(err)
	}
	if err := to.sync(); err != nil {
		return m.target.fail(fmt.Errorf("the copy could not be synced to the disk, so the source is kept too: %w", err))
	}
	if found.kind.IsDir() {
		c.unlock(from)
		c.unlock(to)
	}
	stopHolding()
	r := removal{change: c, moved: true}
	if err := r.remove(ctx, from, found); err != nil {
		return m.source.fail(r.describe(fmt.Sprintf("it was copied to %q, but not all of it was deleted here", m.target.Name()), found, err))
	}
	return m.source.fail(syncChanged(from))
}

// checkUnchanged finds what a program that takes no turns has done to a folder during its copy.
func (m move) checkUnchanged(ctx context.Context, from site, copied tree) error {
	current, err := survey{check: m.check, permit: m.source.reach.treePermit}.run(ctx, from, m.source.path, m.target.path)
	if err == nil && !current.equal(copied) {
		err = errors.New("another program changed it during the call, so it was not moved")
	}
	return m.source.fail(err)
}

// holdInode keeps a file open, so that no file that replaces it can get its inode number and pass for it.
func holdInode(s site, t tree) (stop func()) {
	if !t.kind.IsRegular() {
		return func() {}
	}
	content, err := openFile(s.Root, s.name)
	if err != nil {
		return func() {} // the copy meets the same error
	}
	return func() { content.Close() }
}
