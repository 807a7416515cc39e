package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// site is a name in an open folder. No entry need have that name.
type site struct {
	*os.Root
	// handle is the same folder, for the system calls that os.Root lacks.
	handle *os.File
	id     fileID
	name   string
	// place and folder say where the folder was when it was opened. They are set only by openSite.
	place  File
	folder string
	// change is nil in a rehearsal.
	change *change
}

// openSite opens the folder that holds a path, which is given from the top of the file's disk.
func openSite(f File, relative string) (site, error) {
	folder, name, err := f.disk().parent(relative)
	if err != nil {
		return site{}, err
	}
	s, err := siteIn(folder)
	s.name = name
	s.place = f
	s.folder = strings.TrimSuffix(strings.TrimSuffix(relative, name), "/")
	return s, err
}

// siteIn takes over an open folder, and closes it on an error.
func siteIn(folder *os.Root) (site, error) {
	handle, err := openHandle(folder)
	if err != nil {
		folder.Close()
		return site{}, err
	}
	s := site{Root: folder, handle: handle}
	info, err := handle.Stat()
	if err != nil {
		s.close()
		return site{}, err
	}
	s.id = idOf(info)
	return s, nil
}

func openHandle(folder *os.Root) (*os.File, error) {
	// O_NONBLOCK means nothing to a folder, and spares the calls with which Go would set and clear it.
	return folder.OpenFile(".", os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// enter opens the folder that has the site's name. The caller closes it.
func (s site) enter() (site, error) {
	folder, err := openFolder(s.Root, s.name)
	if err != nil {
		return site{}, err
	}
	return siteIn(folder)
}

// named returns another name in the same folder.
func (s site) named(name string) site {
	s.name = name
	return s
}

func (s site) close() {
	s.handle.Close()
	s.Close()
}

func (s site) hostFolder() string { return filepath.Join(s.place.path.Place().Dir, s.folder) }

// displaced reports whether the folder has been moved or deleted since it was opened.
func (s site) displaced() bool {
	d := s.place.disk()
	if d.fast != nil {
		id, err := d.fast.identify(s.folder)
		return err != nil || id != s.id
	}
	info, err := d.lstat(s.folder)
	return err != nil || idOf(info) != s.id
}

// sync makes the folder's entries outlast a power cut. Not every system can
// sync a folder, so only an error that says that the disk failed counts.
func (s site) sync() error {
	err := s.handle.Sync()
	for _, failure := range []error{syscall.EIO, syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS} {
		if errors.Is(err, failure) {
			return failure
		}
	}
	return nil
}

// syncChanged syncs the folders of a change that others can already see.
func syncChanged(sites ...site) error {
	for _, s := range sites {
		if err := s.sync(); err != nil {
			return fmt.Errorf("the change was made, but could not be synced to the disk: %w", err)
		}
	}
	return nil
}

// open is openSite for the length of the attempt. With a permission other than zero it makes the folders that are missing.
func (c *change) open(ctx context.Context, f File, relative string, parents fs.FileMode) (site, error) {
	s, err := openSite(f, relative)
	if folder := path.Dir(relative); parents != 0 && folder != "." && errors.Is(err, fs.ErrNotExist) {
		if err := c.makeFolder(ctx, f, folder, parents); err != nil {
			return site{}, err
		}
		s, err = openSite(f, relative)
		if errors.Is(err, fs.ErrNotExist) {
			err = errStale
		}
	}
	if err != nil {
		return site{}, err
	}
	s.change = c
	c.sites = append(c.sites, s)
	return s, nil
}
