package confine

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// CopyTo copies a file or a folder, whole or not at all, and never overwrites.
// Links inside a folder are copied as links.
func (f File) CopyTo(ctx context.Context, target Writable) error {
	target, err := target.entry()
	if err != nil {
		return err
	}
	check := func(found finding) error {
		if refusal := f.path.CheckEntry(found.from, policy.Read); refusal != nil {
			return refusal
		}
		return cmp.Or(checkChange(target.path, found.to, found.info), checkSize(found), checkCopyable(found))
	}
	rehearse := func() error {
		if err := f.checkTransfer(target); err != nil {
			return err
		}
		return f.fail(f.rehearse(ctx, target.path, check))
	}
	source := claimTree(f)
	source.readOnly = true
	return target.apply(ctx, []claim{source, claimTree(target.File)}, rehearse, func(c *change) error {
		if err := f.checkTransfer(target); err != nil {
			return err
		}
		from, err := c.open(ctx, f, f.relative(), 0)
		if err != nil {
			return f.fail(err)
		}
		// The locks keep the survey from seeing a tree that another server has half deleted.
		found, err := survey{locker: c, check: check, permit: f.reach.treePermit}.run(ctx, from, f.path, target.path)
		if err != nil {
			return f.fail(err)
		}
		c.unlockAll()
		return target.fail(target.receive(ctx, c, from, found))
	})
}

// receive makes the copy under a temporary name, without a lock, so that changes beside it need not wait.
func (w Writable) receive(ctx context.Context, c *change, from site, found tree) error {
	to, err := c.open(ctx, w.File, w.relative(), w.permit(0o777))
	if err != nil {
		return err
	}
	if err := c.lockSite(ctx, to); err != nil {
		return err
	}
	c.sweep(ctx, to)
	c.unlock(to)
	staged := c.temporary(to)
	plain := copier{target: w.path}
	if err := plain.copy(ctx, from, staged, found); err != nil {
		return err
	}
	if err := cmp.Or(c.lockSite(ctx, to), ctx.Err()); err != nil {
		return err
	}
	if err := renameNew(staged, to); err != nil {
		return err
	}
	return syncChanged(to)
}

// checkCopyable refuses a FIFO, a socket or a device.
func checkCopyable(found finding) error {
	if typeOf(found.info)&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return found.from.Refuse(errSpecial.Error())
	}
	return nil
}

// copier copies the entries that a survey found, and no others.
type copier struct {
	target policy.Path
	// moved keeps what a rename would: permissions, owner, attributes and modification time.
	// Otherwise a copy has only its source's permissions, less the umask.
	moved bool
}

func (c copier) copy(ctx context.Context, from, to site, t tree) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := from.Lstat(from.name)
	if err != nil {
		return unreadable(t, err)
	}
	source := &original{FileInfo: info, folder: from.Root, name: from.name}
	switch {
	case typeOf(info) != t.kind:
		return errStale
	case t.kind == fs.ModeSymlink:
		return c.copyLink(source, to)
	case t.kind.IsDir():
		err = c.copyFolder(ctx, source, from, to, t)
	default:
		err = c.copyFile(ctx, source, to, t)
	}
	if err != nil || !c.moved {
		return err
	}
	return to.Chtimes(to.name, time.Time{}, info.ModTime())
}

// unreadable names an entry of the source in an error that is reported under the name of the destination.
func unreadable(t tree, err error) error {
	return fmt.Errorf("%q in the source could not be read: %w", t.name, withoutPaths(err))
}

func (c copier) copyLink(source *original, to site) error {
	link, err := source.folder.Readlink(source.name)
	if err != nil {
		return err
	}
	if err := to.Symlink(link, to.name); err != nil {
		return err
	}
	if c.moved {
		keepOwner(func(user, group int) error { return to.Lchown(to.name, user, group) }, source)
	}
	return nil
}

func (c copier) copyFile(ctx context.Context, source *original, to site, t tree) error {
	content, err := openFile(source.folder, source.name)
	if err != nil {
		return unreadable(t, err)
	}
	defer content.Close()
	if c.moved {
		return writeNew(ctx, to, 0, source, content)
	}
	// The file may have grown since the survey.
	if refusal := c.target.CheckSize(content.Size); refusal != nil {
		return refusal
	}
	return writeNew(ctx, to, source.Mode().Perm(), nil, content)
}

func (c copier) copyFolder(ctx context.Context, source *original, from, to site, t tree) error {
	sourceFolder, err := from.enter()
	if err != nil {
		return unreadable(t, err)
	}
	defer sourceFolder.close()
	if err := to.Mkdir(to.name, source.Mode().Perm()|0o700); err != nil {
		return err
	}
	newFolder, err := to.enter()
	if err != nil {
		return err
	}
	defer newFolder.close()
	for _, entry := range t.entries {
		if err := c.copy(ctx, sourceFolder.named(entry.name), newFolder.named(entry.name), entry); err != nil {
			return err
		}
	}
	if c.moved {
		if err := source.passOn(newFolder.handle); err != nil {
			return err
		}
	}
	return newFolder.sync()
}
