package inside

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// rebuild replaces a folder of an overlay by an equal one that is wholly in the upper layer.
//
// It moves the entries to a new folder, which copies them up, and renames that over the
// old one. Whether it succeeds or fails, the overlay ends up showing what it did before.
type rebuild struct {
	stopping *atomic.Bool
	// damage is set if a step could not be taken back.
	damage error
}

func (r *rebuild) run(parent int, name string) error {
	top, err := locate(parent, name, unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(top)
	if err := r.keepHardLinks(top, ".", map[fileID]string{}); err != nil {
		return err
	}
	info, err := lstat(parent, "")
	if err != nil {
		return err
	}
	// If the rename itself fails, the parent must not seem changed.
	defer func() { _ = copyTimes(parent, ".", &info) }()
	return r.replace(parent, name)
}

// noteDamage records the error, if there is one, of a step that takes another back.
func (r *rebuild) noteDamage(err error) {
	if err != nil && r.damage == nil {
		r.damage = fmt.Errorf("it could not be put back as it was: %w", err)
	}
}

// temporaryName returns a name that nothing else has.
func temporaryName() string { return ".fence-rename-" + strconv.FormatUint(rand.Uint64(), 36) }

// keepHardLinks joins, in the upper layer, the names in a tree that share a file. Copying each
// up alone would split them. The paths start at top, and first holds one name of each file.
func (r *rebuild) keepHardLinks(top int, folderPath string, first map[fileID]string) error {
	folder, err := locate(top, folderPath, unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	names, err := listNames(folder, ".")
	if err != nil {
		return err
	}
	for _, name := range names {
		if r.stopping.Load() {
			return unix.ECANCELED
		}
		info, err := lstat(folder, name)
		switch {
		case err != nil:
			return err
		case isFolder(&info):
			if err := r.keepHardLinks(top, folderPath+"/"+name, first); err != nil {
				return err
			}
		case !isRegular(&info) || info.Nlink < 2:
		case first[idOf(&info)] == "":
			first[idOf(&info)] = folderPath + "/" + name
		default:
			r.relink(top, first[idOf(&info)], folder, name)
		}
	}
	return nil
}

// relink makes name another name of the original. If it cannot, the two become equal files.
func (r *rebuild) relink(top int, original string, folder int, name string) {
	info, err := lstat(folder, "")
	temporary := temporaryName()
	if err != nil || unix.Linkat(top, original, folder, temporary, 0) != nil {
		return
	}
	// The temporary name stays if the rename fails, or if the two are one file already.
	_ = unix.Renameat(folder, temporary, folder, name)
	if err := unix.Unlinkat(folder, temporary, 0); !errors.Is(err, unix.ENOENT) {
		r.noteDamage(err)
	}
	_ = copyTimes(folder, ".", &info) // only the owner may
}

// replace rebuilds one folder, and on the way those in it.
func (r *rebuild) replace(parent int, name string) error {
	old, err := openFolder(parent, name)
	if err != nil {
		return err
	}
	defer unix.Close(old)
	info, err := lstat(old, "")
	if err != nil {
		return err
	}
	temporary := temporaryName()
	if err := unix.Mkdirat(parent, temporary, 0o700); err != nil {
		return err
	}
	fresh, err := openFolder(parent, temporary)
	if err == nil {
		defer unix.Close(fresh)
		err = copyOwnerAndAttributes(old, fresh, &info)
	}
	if err == nil {
		err = r.moveAll(old, fresh, &info, func() error { return unix.Renameat(parent, temporary, parent, name) })
	}
	if err != nil {
		r.noteDamage(unix.Unlinkat(parent, temporary, unix.AT_REMOVEDIR))
		return err
	}
	r.noteDamage(cmp.Or(copyTimes(fresh, ".", &info), unix.Fchmod(fresh, permissions(&info))))
	return nil
}

// moveAll moves every entry from old to fresh, and then commits. If anything fails, it moves them back.
func (r *rebuild) moveAll(old, fresh int, info *unix.Stat_t, commit func() error) error {
	names, err := listNames(old, ".")
	if err != nil {
		return err
	}
	locked := isLocked(info)
	if locked {
		if err := unix.Fchmod(old, permissions(info)|0o700); err != nil {
			return err
		}
	}
	moved, err := r.moveEach(old, fresh, names)
	if err == nil {
		err = commit()
	}
	if err == nil {
		return nil
	}
	for _, name := range slices.Backward(names[:moved]) {
		r.noteDamage(r.move(fresh, old, name))
	}
	_ = copyTimes(old, ".", info) // only the owner may
	if locked {
		r.noteDamage(unix.Fchmod(old, permissions(info)))
	}
	return err
}

// moveEach moves the named entries in order, and returns how many it has moved. It stops at the first error.
func (r *rebuild) moveEach(old, fresh int, names []string) (moved int, err error) {
	for _, name := range names {
		err := r.move(old, fresh, name)
		if errors.Is(err, unix.EXDEV) {
			// The entry is a folder of the real root too.
			if err := r.replace(old, name); err != nil {
				return moved, err
			}
			err = r.move(old, fresh, name)
		}
		if err != nil {
			return moved, err
		}
		moved++
		if r.stopping.Load() {
			return moved, unix.ECANCELED
		}
	}
	return moved, nil
}

// isLocked reports whether a folder's mode keeps its owner from changing it.
func isLocked(info *unix.Stat_t) bool { return isFolder(info) && info.Mode&0o700 != 0o700 }

// move moves one entry. A folder can get a new parent only while it is writable.
func (r *rebuild) move(from, to int, name string) error {
	err := unix.Renameat2(from, name, to, name, unix.RENAME_NOREPLACE)
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	folder, openErr := openFolder(from, name)
	if openErr != nil {
		return err
	}
	defer unix.Close(folder)
	info, statErr := lstat(folder, "")
	if statErr != nil || !isLocked(&info) || unix.Fchmod(folder, permissions(&info)|0o700) != nil {
		return err
	}
	err = unix.Renameat2(from, name, to, name, unix.RENAME_NOREPLACE)
	r.noteDamage(unix.Fchmod(folder, permissions(&info)))
	return err
}

// copyOwnerAndAttributes fails for another user's folder, since the new one could not be theirs.
func copyOwnerAndAttributes(old, fresh int, info *unix.Stat_t) error {
	if err := unix.Fchown(fresh, int(info.Uid), int(info.Gid)); err != nil {
		return err
	}
	// Attributes are copied as far as they can be, as mv does. Linux keeps a list or a value within this size.
	const maxAttribute = 64 << 10
	if size, _ := unix.Flistxattr(old, nil); size <= 0 {
		return nil
	}
	buffer := make([]byte, maxAttribute)
	size, _ := unix.Flistxattr(old, buffer)
	for attribute := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Fgetxattr(old, attribute, buffer); err == nil {
			_ = unix.Fsetxattr(fresh, attribute, buffer[:size], 0)
		}
	}
	return nil
}
