package confine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ErrNotEmpty is the error of removing a folder that holds something, without recursion.
var ErrNotEmpty = errors.New("the folder is not empty")

// Remove deletes a file, a link or a folder. A folder that holds anything
// denied or protected is refused whole.
func (w Writable) Remove(ctx context.Context, recursive bool) error {
	w, err := w.entry()
	if err != nil {
		return err
	}
	check := func() error {
		info, err := w.disk().lstat(w.relative())
		if err != nil {
			return err
		}
		if w.path.WantsFolder() && !info.IsDir() {
			return syscall.ENOTDIR
		}
		return w.visitTree(ctx, typeOf(info), w.path, func(entry, _ policy.Path, kind fs.FileMode) error {
			if !recursive && entry.Relative() != w.path.Relative() {
				return ErrNotEmpty
			}
			return checkChange(w.path, entry, kind)
		})
	}
	return w.fail(w.hold(ctx, allChanges, check, func() error {
		return w.atSite(ctx, 0, func(s site) error {
			if err := check(); err != nil {
				return err
			}
			return s.RemoveAll(s.name)
		})
	}))
}

// MoveTo renames a file, link or folder, and never overwrites. Every entry must
// be free to change under both its old and its new name.
func (w Writable) MoveTo(ctx context.Context, target Writable) error {
	w, err := w.entry()
	if err != nil {
		return err
	}
	if target, err = target.entry(); err != nil {
		return err
	}
	w.rehearsal = w.rehearsal || target.rehearsal
	check := func() error {
		return w.checkTransfer(ctx, target, func(entry policy.Path, kind fs.FileMode) error {
			return checkChange(w.path, entry, kind)
		})
	}
	return w.hold(ctx, allChanges, check, func() error {
		if err := check(); err != nil {
			return err
		}
		return target.fail(w.atSite(ctx, 0, func(from site) error {
			folder, name, err := target.disk().parent(target.relative(), target.permit(0o777))
			if err != nil {
				return err
			}
			defer folder.Close()
			if err := renameNew(from.Root, from.name, folder, name); !crossesDevices(err) {
				return err
			}
			return w.moveAcross(ctx, from, folder, name)
		}))
	})
}

// entry returns the handle of the name itself, rather than of where a link there leads.
func (w Writable) entry() (Writable, error) {
	if err := w.usable(policy.Write); err != nil {
		return w, err
	}
	var refusal *policy.Refusal
	if w.path, refusal = w.reach.resolve(w.Name(), policy.Relink); refusal != nil {
		return w, refusal
	}
	return w, w.usable(policy.Relink)
}

// checkTransfer checks a move or copy before anything is changed.
func (f File) checkTransfer(ctx context.Context, target Writable, checkSource func(policy.Path, fs.FileMode) error) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if strings.HasPrefix(target.HostPath(), strings.TrimSuffix(f.HostPath(), string(os.PathSeparator))+string(os.PathSeparator)) {
		return f.fail(errors.New("it cannot be put inside itself"))
	}
	if taken, err := target.disk().lstat(target.relative()); err == nil && taken.IsDir() {
		return target.fail(fmt.Errorf("%w; the destination is the whole new path, not the folder to put it in", syscall.EEXIST))
	} else if err == nil {
		return target.fail(syscall.EEXIST)
	}
	if target.path.WantsFolder() && !info.IsDir() {
		return target.fail(errors.New("the destination is the new name of the file, so it cannot end in a slash"))
	}
	return f.fail(f.visitTree(ctx, typeOf(info), target.path, func(from, to policy.Path, kind fs.FileMode) error {
		if err := errors.Join(checkSource(from, kind), checkChange(target.path, to, kind)); err != nil {
			return err
		}
		if !kind.IsRegular() || to.Place().Root.MaxFileSize == 0 {
			return nil
		}
		info, err := f.reach.File(from).Stat()
		if err != nil {
			return err
		}
		if refusal := to.CheckSize(info.Size()); refusal != nil {
			return refusal
		}
		return nil
	}))
}

func checkChange(tree, entry policy.Path, kind fs.FileMode) error {
	refusal := tree.CheckEntry(entry, policy.Relink)
	if refusal == nil && kind == fs.ModeSymlink {
		refusal = entry.CheckLink()
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

// visitTree visits an entry and all below it, denied ones too, each beside the
// name that it would have under twin. It enters no link.
func (f File) visitTree(ctx context.Context, kind fs.FileMode, twin policy.Path, visit func(entry, twin policy.Path, kind fs.FileMode) error) error {
	if err := visit(f.path, twin, kind); err != nil || !kind.IsDir() {
		return err
	}
	entries, err := f.entries()
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name, policy.TempPrefix) {
			continue
		}
		if err := f.child(entry.Name).visitTree(ctx, entry.Type, twin.Child(entry.Name), visit); err != nil {
			return err
		}
	}
	return nil
}

func (f File) child(name string) File { return f.reach.File(f.path.Child(name)) }

func absent(folder *os.Root, name string) error {
	_, err := folder.Lstat(name)
	switch {
	case err == nil:
		return syscall.EEXIST
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}
