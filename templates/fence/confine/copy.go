package confine

import (
	"context"
	"fmt"
	"io/fs"
	"os"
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
	check := func() error {
		return f.checkTransfer(ctx, target, func(entry policy.Path, _ fs.FileMode) error {
			if refusal := f.path.CheckEntry(entry, policy.Read); refusal != nil {
				return refusal
			}
			return nil
		})
	}
	return target.hold(ctx, allChanges, check, func() error {
		if err := check(); err != nil {
			return err
		}
		return target.fail(target.atSite(ctx, target.permit(0o777), func(s site) error { return f.copyInto(ctx, s, asCopy) }))
	})
}

// likeness is what a copy has of its source besides the content.
type likeness bool

const (
	// asCopy keeps the permissions, less the umask.
	asCopy likeness = false
	// asMoved keeps what a rename would: permissions, owner, attributes and modification time.
	asMoved likeness = true
)

func (f File) copyInto(ctx context.Context, s site, keep likeness) error {
	return s.stage(func(temp string) error {
		if err := f.copyAs(ctx, s.Root, temp, keep); err != nil {
			return err
		}
		return renameNew(s.Root, temp, s.Root, s.name)
	})
}

func (f File) copyAs(ctx context.Context, into *os.Root, name string, keep likeness) error {
	from, source, err := f.disk().parent(f.relative(), 0)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Lstat(source)
	if err != nil {
		return err
	}
	if typeOf(info) == fs.ModeSymlink {
		link, err := from.Readlink(source)
		if err != nil {
			return err
		}
		return into.Symlink(link, name)
	}
	if info.IsDir() {
		err = f.copyFolder(ctx, into, name, &original{info, from, source}, keep)
	} else {
		err = f.copyFile(ctx, into, name, &original{info, from, source}, keep)
	}
	if err != nil || keep == asCopy {
		return err
	}
	return into.Chtimes(name, time.Time{}, info.ModTime())
}

func (f File) copyFile(ctx context.Context, into *os.Root, name string, source *original, keep likeness) error {
	content, err := openFile(source.folder, source.name)
	if err != nil {
		return f.fail(err)
	}
	defer content.Close()
	if keep == asCopy {
		return writeNew(ctx, into, name, source.Mode().Perm(), nil, content)
	}
	return writeNew(ctx, into, name, 0, source, content)
}

func (f File) copyFolder(ctx context.Context, into *os.Root, name string, source *original, keep likeness) error {
	// Listing again leaves out whatever denied name has appeared since the check.
	entries, err := f.List()
	if err != nil {
		return err
	}
	if err := into.Mkdir(name, source.Mode().Perm()|0o700); err != nil {
		return err
	}
	folder, err := openFolder(into, name)
	if err != nil {
		return err
	}
	defer folder.Close()
	for _, entry := range entries {
		if err := f.child(entry.Name).copyAs(ctx, folder, entry.Name, keep); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil || keep == asCopy {
		return err
	}
	handle, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer handle.Close()
	defer syncFolder(handle)
	return source.passOn(handle)
}

// moveAcross moves an entry to another device. The source goes only once the whole copy is on the disk.
func (w Writable) moveAcross(ctx context.Context, from site, into *os.Root, name string) error {
	if err := mayWrite(from.handle, "."); err != nil {
		return fmt.Errorf("%q cannot be taken from its folder: %w", w.Name(), err)
	}
	handle, err := into.Open(".")
	if err != nil {
		return err
	}
	defer handle.Close()
	// Waiting for a second lock could deadlock with a server that moves the other way.
	to := site{Root: into, handle: handle, name: name, exclusive: tryLock(handle) == nil}
	if err := w.copyInto(ctx, to, asMoved); err != nil {
		return err
	}
	syncFolder(handle)
	if err := from.RemoveAll(from.name); err != nil {
		return fmt.Errorf("the copy is complete, but not all of %q could be removed: %w", w.Name(), withoutPaths(err))
	}
	return nil
}

// syncFolder does what it can: not every system syncs a folder.
func syncFolder(handle *os.File) { _ = handle.Sync() }
