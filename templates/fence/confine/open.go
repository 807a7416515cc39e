package confine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// os.Root cannot be told not to follow a link. So openFolder and openFile check the entry,
// open it, and then check that what they opened is still the entry with that name.
// If a link took the name in between, the two differ.

// openFolder opens one entry of parent, which must be a folder and not a link to one.
func openFolder(parent *os.Root, name string) (*os.Root, error) {
	before, err := parent.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case typeOf(before) == fs.ModeSymlink:
		return nil, errLink
	case !before.IsDir():
		return nil, syscall.ENOTDIR
	}
	// With "/." the name is opened as a folder, so a FIFO swapped in cannot block.
	folder, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	opened, err := folder.Stat(".")
	if err != nil {
		folder.Close()
		return nil, err
	}
	if !isSameEntry(parent, name, opened) {
		folder.Close()
		return nil, errLink
	}
	return folder, nil
}

// openOrMakeFolder is openFolder, but makes a missing folder, for its owner alone.
func openOrMakeFolder(parent *os.Root, name string) (*os.Root, error) {
	folder, err := openFolder(parent, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return folder, err
	}
	if err := parent.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return openFolder(parent, name)
}

// openFile opens one entry of parent for reading, which must be a regular file and not a link to one.
func openFile(parent *os.Root, name string) (*Content, error) {
	// Another writer's rename looks like a swapped link, so a mismatch is tried again.
	const attempts = 16
	for range attempts {
		before, err := parent.Lstat(name)
		if err != nil {
			return nil, err
		}
		if err := requireRegular(typeOf(before)); err != nil {
			return nil, err
		}
		// With O_NONBLOCK, a FIFO swapped in cannot block.
		file, err := parent.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		opened, err := file.Stat()
		if err == nil && opened.Mode().IsRegular() && isSameEntry(parent, name, opened) {
			return &Content{source: file, Size: opened.Size()}, nil
		}
		file.Close()
	}
	return nil, errLink
}

// isSameEntry reports whether the entry with that name is what was opened. It is false if the entry is a link to it.
func isSameEntry(parent *os.Root, name string, opened fs.FileInfo) bool {
	entry, err := parent.Lstat(name)
	return err == nil && os.SameFile(entry, opened)
}

// openAsFile opens a folder again, for the system calls that os.Root lacks.
func openAsFile(folder *os.Root) (*os.File, error) {
	// O_NONBLOCK has no effect on a folder. It saves the system calls with which Go would set and clear it.
	return folder.OpenFile(".", os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// eachName visits every name in a folder, denied ones too, in no order.
func eachName(ctx context.Context, folder *os.Root, visit func(name string) error) error {
	file, err := openAsFile(folder)
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		names, err := file.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, name := range names {
			if err := visit(name); err != nil {
				return err
			}
		}
	}
}

// requireRegular returns the error for opening an entry of that type as a regular file, or nil if it is one.
func requireRegular(fileType fs.FileMode) error {
	switch {
	case fileType.IsRegular():
		return nil
	case fileType == fs.ModeDir:
		return syscall.EISDIR
	case fileType == fs.ModeSymlink:
		return errLink
	}
	return errSpecial
}

// isSpecial reports whether the type is none of regular file, folder and link: a FIFO, a socket or a device.
func isSpecial(fileType fs.FileMode) bool { return fileType&^(fs.ModeDir|fs.ModeSymlink) != 0 }

func typeOf(info fs.FileInfo) fs.FileMode { return info.Mode().Type() }
