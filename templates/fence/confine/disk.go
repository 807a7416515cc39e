package confine

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	errLink    = errors.New("became a link while the call was running")
	errSpecial = errors.New("is neither a regular file nor a folder")
)

// disk is one place's directory handle. Its methods take a resolved relative
// path, and fail rather than follow a link anywhere in it.
//
// os.Root alone is not enough: it follows a link that stays inside, and that may
// lead to a denied file. So each element is opened singly, and then shown to be
// the very entry that bears its name.
type disk struct {
	root *os.Root
	// fast is nil where the kernel cannot make that promise in one call.
	fast *fastDisk
	// unavailable is set, in place of both handles, if the place's name no longer
	// leads to a folder that can be served. Every method then fails with it.
	unavailable *policy.Refusal
	// gone is set if the place is unavailable because nothing has its name.
	gone bool
}

func openDisk(dir string) (*disk, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return newDisk(root), nil
}

func newDisk(root *os.Root) *disk { return &disk{root: root, fast: openFastDisk(root)} }

func (d *disk) close() error {
	if d.fast != nil {
		d.fast.close()
	}
	return d.root.Close()
}

// plain gives the type of a path that is known to be a file or folder, with no link on the way.
func (d *disk) plain(relative string) (kind fs.FileMode, known bool) {
	if d.fast == nil {
		return 0, false
	}
	return d.fast.plain(relative)
}

// descend opens a folder. With a permission other than zero it makes what is missing.
func (d *disk) descend(relative string, create fs.FileMode) (*os.Root, error) {
	if d.unavailable != nil {
		return nil, d.unavailable
	}
	folder, err := d.root.OpenRoot(".")
	for name := range strings.SplitSeq(relative, "/") {
		if err != nil || name == "" {
			continue
		}
		parent := folder
		folder, err = openFolder(parent, name)
		if create != 0 && errors.Is(err, fs.ErrNotExist) {
			if err = parent.Mkdir(name, create); err == nil || errors.Is(err, fs.ErrExist) {
				folder, err = openFolder(parent, name)
			}
		}
		parent.Close()
	}
	return folder, err
}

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
	if opened, err := folder.Stat("."); err != nil || !bears(parent, name, opened) {
		folder.Close()
		return nil, cmp.Or(err, errLink)
	}
	return folder, nil
}

func openFile(parent *os.Root, name string) (*Content, error) {
	// Another writer's rename looks like a swapped link, so a mismatch is tried again.
	for range 16 {
		before, err := parent.Lstat(name)
		if err == nil {
			err = notRegular(typeOf(before))
		}
		if err != nil {
			return nil, err
		}
		file, err := parent.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		if opened, err := file.Stat(); err == nil && opened.Mode().IsRegular() && bears(parent, name, opened) {
			return &Content{source: file, Size: opened.Size()}, nil
		}
		file.Close()
	}
	return nil, errLink
}

// bears reports whether what was opened is the entry itself, not a link's target.
func bears(parent *os.Root, name string, opened fs.FileInfo) bool {
	entry, err := parent.Lstat(name)
	return err == nil && os.SameFile(entry, opened)
}

func notRegular(kind fs.FileMode) error {
	switch kind {
	case 0:
		return nil
	case fs.ModeDir:
		return syscall.EISDIR
	case fs.ModeSymlink:
		return errLink
	}
	return errSpecial
}

func typeOf(info fs.FileInfo) fs.FileMode { return info.Mode().Type() }

// parent opens the folder that holds the path, and gives the name in it.
func (d *disk) parent(relative string) (*os.Root, string, error) {
	dir, name := path.Split(relative)
	folder, err := d.descend(dir, 0)
	return folder, cmp.Or(name, "."), err
}

func (d *disk) open(relative string) (*Content, error) {
	if d.fast != nil {
		return d.fast.open(relative)
	}
	folder, name, err := d.parent(relative)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return openFile(folder, name)
}

func (d *disk) lstat(relative string) (fs.FileInfo, error) {
	folder, name, err := d.parent(relative)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Lstat(name)
}

// list returns a folder's entries in no order. After each batch it tells grown how many it holds, and stops if that fails.
func (d *disk) list(relative string, grown func(count int) error) ([]Entry, error) {
	if d.fast != nil {
		if entries, err := d.fast.list(relative, grown); !errors.Is(err, errors.ErrUnsupported) {
			return entries, err
		}
	}
	folder, err := d.descend(relative, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	handle, err := openHandle(folder)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	var entries []Entry
	for {
		batch, err := handle.ReadDir(checkEvery)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, err
		}
		for _, entry := range batch {
			entries = append(entries, Entry{Name: entry.Name(), Type: entry.Type()})
		}
		if err := grown(len(entries)); err != nil {
			return nil, err
		}
	}
}
