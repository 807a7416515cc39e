package confine

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// grantBatch is how many entries of a folder are held in memory at once.
	grantBatch = 512
	// maxHeldFolders is how many subfolders of one folder are kept open and not yet granted.
	// If the folder turns out to hide nothing, one grant on it covers them all.
	maxHeldFolders = 32
)

// OpenForSandbox returns a descriptor of the folder that this call uses, on which
// a sandbox can grant access. The caller closes it.
func (f Folder) OpenForSandbox() (*os.File, error) {
	folder, err := f.disk().openFolder(f.relative())
	if err != nil {
		return nil, f.fail(err)
	}
	defer folder.Close()
	file, err := folder.Open(".")
	if err != nil {
		return nil, f.fail(err)
	}
	defer file.Close()
	// The descriptor is copied into a new os.File, since one that comes from an os.Root stats every entry that it lists.
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, f.fail(err)
	}
	return os.NewFile(uintptr(fd), "."), nil
}

// GrantReadable calls grant with files and folders that together are all
// that the tool may read in top, which comes from OpenForSandbox. A folder is
// given as the very descriptor through which it was found to hide nothing, so no
// rename can put another in its place. Links are left out, since a grant on one
// would be a grant on its target.
func (f Folder) GrantReadable(ctx context.Context, top *os.File, grant func(*os.File) error) error {
	whole, err := grantWalk{ctx: ctx, grant: grant}.visit(top, f.path)
	if err == nil && whole {
		err = grant(top)
	}
	return f.fail(err)
}

// grantWalk finds the largest parts of a tree that hold nothing denied. A sandbox can only
// allow a folder with all below it, so a folder that holds a denied entry is granted piece by piece.
type grantWalk struct {
	ctx   context.Context
	grant func(*os.File) error
}

// visit reports whether the folder hides nothing, and so can be granted whole.
// Otherwise it has granted the parts of the folder that can be read.
func (w grantWalk) visit(folder *os.File, path policy.Path) (whole bool, err error) {
	if !path.MayHide() {
		return true, nil
	}
	// held are the subfolders that hide nothing, and have not been granted yet.
	var held []*os.File
	defer func() { closeAll(held) }()
	whole = true
	listed, err := w.eachEntry(folder, func(entry fs.DirEntry) error {
		if path.Depth() >= policy.MaxDepth || path.HidesEntry(entry.Name(), entry.IsDir()) {
			whole = false
			return nil
		}
		if !entry.IsDir() {
			return nil
		}
		subfolder, err := w.visitChild(folder, path, entry.Name())
		if subfolder == nil {
			whole = false
			return err
		}
		if len(held) == maxHeldFolders {
			defer subfolder.Close()
			return w.grant(subfolder)
		}
		held = append(held, subfolder)
		return nil
	})
	if err != nil {
		return false, err
	}
	// What cannot be listed may hold anything, so no more of it is granted.
	if !listed {
		return false, nil
	}
	if whole {
		return true, nil
	}
	// No call can name an entry this deep, so no command may read one.
	if path.Depth() >= policy.MaxDepth {
		return false, nil
	}
	for _, subfolder := range held {
		if err := w.grant(subfolder); err != nil {
			return false, err
		}
	}
	return false, w.grantFiles(folder, path)
}

// visitChild returns the open subfolder if it can be granted whole, and otherwise nil.
func (w grantWalk) visitChild(parent *os.File, path policy.Path, name string) (*os.File, error) {
	child, err := openEntry(parent, name, unix.O_RDONLY|unix.O_DIRECTORY)
	if child == nil {
		return nil, err
	}
	whole, err := w.visit(child, path.Child(name).AsFolder())
	if !whole {
		child.Close()
		return nil, err
	}
	return child, nil
}

// grantFiles grants each regular file of the folder that is not denied.
// It lists the folder a second time, so that the walk keeps no names.
func (w grantWalk) grantFiles(folder *os.File, path policy.Path) error {
	if _, err := folder.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := w.eachEntry(folder, func(entry fs.DirEntry) error {
		if !entry.Type().IsRegular() || path.HidesEntry(entry.Name(), false) {
			return nil
		}
		file, err := openEntry(folder, entry.Name(), unix.O_PATH)
		if file == nil {
			return err
		}
		defer file.Close()
		// A folder may have taken the name since it was listed, and no one has looked inside that.
		info, err := file.Stat()
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		return w.grant(file)
	})
	return err
}

// eachEntry calls use for each entry, and reports whether the folder could be listed to its end.
// Its error is the context's, or that of use.
func (w grantWalk) eachEntry(folder *os.File, use func(fs.DirEntry) error) (listed bool, err error) {
	for {
		if err := w.ctx.Err(); err != nil {
			return false, err
		}
		entries, listErr := folder.ReadDir(grantBatch)
		for _, entry := range entries {
			if err := use(entry); err != nil {
				return false, err
			}
		}
		if listErr != nil {
			return errors.Is(listErr, io.EOF), nil
		}
	}
}

// openEntry opens one entry, and follows no link. It returns nil and no error for an entry that has
// changed since it was listed, or is closed to the server: that one is not granted.
func openEntry(folder *os.File, name string, flags int) (*os.File, error) {
	fd, err := retryInterrupted(func() (int, error) {
		return unix.Openat(int(folder.Fd()), name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), name), nil
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE), errors.Is(err, unix.ENOMEM):
		return nil, err
	}
	return nil, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
