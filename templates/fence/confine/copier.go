package confine

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// copier copies the entries that a survey found, and no others.
type copier struct {
	// target is the top of the copy. Its root limits the size of files.
	target policy.Path
	// forMove keeps what a rename would: permissions, owner, attributes and modification time.
	// Otherwise a copy has only its source's permissions, less the umask.
	forMove bool
	// keepsSpecialBits also keeps a file's set-user-ID, set-group-ID and sticky bits, if it could keep its owner.
	keepsSpecialBits bool
}

// copy copies the tree t from one name to another, which must not exist.
func (c copier) copy(ctx context.Context, from, to entryRef, t tree) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := from.lstat()
	if err != nil {
		return sourceError(t, err)
	}
	source := &original{FileInfo: info, folder: from.folder, name: from.name}
	switch {
	case typeOf(info) != t.fileType:
		return errStale
	case t.fileType == fs.ModeSymlink:
		return c.copyLink(source, to)
	case t.fileType.IsDir():
		err = c.copyFolder(ctx, source, from, to, t)
	default:
		err = c.copyFile(ctx, source, to, t)
	}
	if err != nil || !c.forMove {
		return err
	}
	if c.keepsSpecialBits {
		if err := copySpecialBits(to, info); err != nil {
			return err
		}
	}
	return to.folder.Chtimes(to.name, time.Time{}, info.ModTime())
}

// copySpecialBits gives a copy the whole mode of its source. With another owner those bits would mean something else.
func copySpecialBits(to entryRef, source fs.FileInfo) error {
	if source.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeSticky) == 0 {
		return nil
	}
	copied, err := to.lstat()
	if err != nil || !haveOneOwner(copied, source) {
		return err
	}
	return to.folder.Chmod(to.name, source.Mode())
}

// sourceError says that an error is about the source, since the caller reports it under the target's name.
func sourceError(t tree, err error) error {
	return fmt.Errorf("%q in the source could not be read: %w", t.name, withoutPaths(err))
}

func (c copier) copyLink(source *original, to entryRef) error {
	link, err := source.folder.Readlink(source.name)
	if err != nil {
		return err
	}
	if err := to.folder.Symlink(link, to.name); err != nil {
		return err
	}
	if c.forMove {
		copyOwner(func(user, group int) error { return to.folder.Lchown(to.name, user, group) }, source)
	}
	return nil
}

func (c copier) copyFile(ctx context.Context, source *original, to entryRef, t tree) error {
	content, err := openFile(source.folder, source.name)
	if err != nil {
		return sourceError(t, err)
	}
	defer content.Close()
	if c.forMove {
		return writeNew(ctx, to, 0, source, content)
	}
	// The file may have grown since the survey.
	if refusal := c.target.CheckSize(content.Size); refusal != nil {
		return refusal
	}
	return writeNew(ctx, to, source.Mode().Perm(), nil, content)
}

func (c copier) copyFolder(ctx context.Context, source *original, from, to entryRef, t tree) error {
	sourceFolder, err := from.enter()
	if err != nil {
		return sourceError(t, err)
	}
	defer sourceFolder.close()
	// The server must be able to fill the copy of a read-only folder.
	if err := to.folder.Mkdir(to.name, source.Mode().Perm()|0o700); err != nil {
		return err
	}
	newFolder, err := to.enter()
	if err != nil {
		return err
	}
	defer newFolder.close()
	for _, entry := range t.entries {
		if err := c.copy(ctx, sourceFolder.withName(entry.name), newFolder.withName(entry.name), entry); err != nil {
			return err
		}
	}
	if c.forMove {
		if err := source.copyMetadataTo(newFolder.folderFile); err != nil {
			return err
		}
	}
	return newFolder.syncFolder()
}
