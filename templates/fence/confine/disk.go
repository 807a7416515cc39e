package confine

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// disk is the open folder of one place. Its methods take a resolved, slash-separated
// path from that folder, and fail with errLink rather than follow a link anywhere in it.
//
// os.Root alone is not enough: it follows a link that stays inside, and that may lead to
// a denied file. So a disk opens one element at a time, with the functions of open.go.
type disk struct {
	root *os.Root
	// fast is nil unless the kernel can open a whole path in one call that follows no link.
	fast *fastDisk
	// unavailable is set, and root and fast are nil, if the place's name no longer
	// leads to a folder that can be served. Every operation then fails with it.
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

// typeWithoutLinks returns the type of a path, if one quick check shows that it is a regular
// file or a folder with no link on the way. If known is false, the path may be anything.
func (d *disk) typeWithoutLinks(relative string) (fileType fs.FileMode, known bool) {
	if d.fast == nil {
		return 0, false
	}
	return d.fast.typeWithoutLinks(relative)
}

// openFolder opens a folder. The caller closes it.
func (d *disk) openFolder(relative string) (*os.Root, error) { return d.descend(relative, openFolder) }

// descend opens each element of the path in turn with openElement, and returns the last one.
func (d *disk) descend(relative string, openElement func(parent *os.Root, name string) (*os.Root, error)) (*os.Root, error) {
	if d.unavailable != nil {
		return nil, d.unavailable
	}
	folder, err := d.root.OpenRoot(".")
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(relative, "/") {
		if name == "" {
			continue
		}
		inner, err := openElement(folder, name)
		folder.Close()
		if err != nil {
			return nil, err
		}
		folder = inner
	}
	return folder, nil
}

// openParent opens the folder that holds the path, and returns the path's name in it.
// For the top of the disk it returns that folder itself, and the name ".".
func (d *disk) openParent(relative string) (*os.Root, string, error) {
	parent, name := path.Split(relative)
	folder, err := d.openFolder(parent)
	return folder, cmp.Or(name, "."), err
}

// openFile opens a regular file for reading.
func (d *disk) openFile(relative string) (*Content, error) {
	if d.fast != nil {
		return d.fast.openFile(relative)
	}
	folder, name, err := d.openParent(relative)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return openFile(folder, name)
}

func (d *disk) lstat(relative string) (fs.FileInfo, error) {
	folder, name, err := d.openParent(relative)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Lstat(name)
}

// identify returns the ID of the entry at the path.
func (d *disk) identify(relative string) (fileID, error) {
	if d.fast != nil {
		return d.fast.identify(relative)
	}
	info, err := d.lstat(relative)
	if err != nil {
		return fileID{}, err
	}
	return idOf(info), nil
}

// list returns a folder's entries in no order. After each batch it calls afterBatch
// with the number of entries so far, and stops if that returns an error.
func (d *disk) list(relative string, afterBatch func(count int) error) ([]Entry, error) {
	if d.fast != nil {
		entries, err := d.fast.list(relative, afterBatch)
		if !errors.Is(err, errors.ErrUnsupported) {
			return entries, err
		}
	}
	folder, err := d.openFolder(relative)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	file, err := openAsFile(folder)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var entries []Entry
	for {
		batch, err := file.ReadDir(checkEvery)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, err
		}
		for _, entry := range batch {
			entries = append(entries, Entry{Name: entry.Name(), Type: entry.Type()})
		}
		if err := afterBatch(len(entries)); err != nil {
			return nil, err
		}
	}
}
