package confine

import (
	"context"
	"io/fs"
	"os"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// CopyTo copies a file or a folder, whole or not at all, and never overwrites.
// Links inside a folder are copied as links.
func (f File) CopyTo(ctx context.Context, target Writable) error {
	target, err := target.entry()
	if err != nil {
		return err
	}
	return target.hold(ctx, allChanges, func() error {
		err := f.checkTransfer(ctx, target, func(entry policy.Path, _ fs.FileMode) error {
			if refusal := f.path.CheckEntry(entry, policy.Read); refusal != nil {
				return refusal
			}
			return nil
		})
		if err != nil {
			return err
		}
		return target.fail(target.atSite(ctx, target.permit(0o777), func(s site) error { return f.copyInto(ctx, s) }))
	})
}

func (f File) copyInto(ctx context.Context, s site) error {
	return s.stage(func(temp string) error {
		if err := f.copyAs(ctx, s.Root, temp); err != nil {
			return err
		}
		return renameNew(s.Root, temp, s.Root, s.name)
	})
}

func (f File) copyAs(ctx context.Context, into *os.Root, name string) error {
	from, source, err := f.disk().parent(f.relative(), 0)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Lstat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return f.copyFolder(ctx, into, name, info.Mode().Perm())
	case typeOf(info) == fs.ModeSymlink:
		link, err := from.Readlink(source)
		if err != nil {
			return err
		}
		return into.Symlink(link, name)
	}
	content, err := openFile(from, source)
	if err != nil {
		return f.fail(err)
	}
	defer content.Close()
	return writeNew(ctx, into, name, info.Mode().Perm(), nil, content)
}

func (f File) copyFolder(ctx context.Context, into *os.Root, name string, perm fs.FileMode) error {
	// Listing again leaves out whatever denied name has appeared since the check.
	entries, err := f.List()
	if err != nil {
		return err
	}
	if err := into.Mkdir(name, perm|0o700); err != nil {
		return err
	}
	folder, err := openFolder(into, name)
	if err != nil {
		return err
	}
	defer folder.Close()
	for _, entry := range entries {
		if err := f.child(entry.Name).copyAs(ctx, folder, entry.Name); err != nil {
			return err
		}
	}
	return ctx.Err()
}
