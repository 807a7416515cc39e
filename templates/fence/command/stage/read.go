package stage

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// folderModeBits are those of a folder's mode that are carried over.
	folderModeBits = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky
	// ownerLists are the permissions that every folder keeps.
	ownerLists = 0o500
	ownerWrite = 0o200
)

// readFolder finds the changes in a folder that both the layer and the real root have. If hidesReal
// is set, the command has deleted a folder above it and made that again, so the layer holds all that is left.
func (c *Changes) readFolder(ctx context.Context, relative string, hidesReal bool) error {
	dir := c.hostPath(relative)
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	mode := info.Mode() & folderModeBits
	// The folder itself is not moved, so it can stay open to its owner.
	if err := allowOwner(dir, info, ownerLists|ownerWrite); err != nil {
		return err
	}
	if !hidesReal {
		hidesReal, err = isOpaque(dir)
		if err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if hidesReal {
		c.remade[relative] = true
		c.deleteAllBut(relative, entries)
	}
	for _, entry := range entries {
		if err := c.readEntry(ctx, policy.Join(relative, entry.Name()), hidesReal); err != nil {
			return err
		}
	}
	before, _ := c.Scan.FolderMode(relative)
	if mode != before && mode|ownerLists != before {
		c.List = append(c.List, Change{Kind: ModeChanged, Path: relative, Mode: appliedMode(info)})
	}
	return nil
}

// deleteAllBut records as deleted each entry of the real folder that is not among the staged ones, which are sorted.
func (c *Changes) deleteAllBut(folder string, staged []fs.DirEntry) {
	byName := func(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) }
	for _, entry := range c.Scan.Entries(folder) {
		if _, kept := slices.BinarySearchFunc(staged, entry.Name, byName); !kept {
			c.delete(policy.Join(folder, entry.Name), entry.Type)
		}
	}
}

func (c *Changes) delete(relative string, fileType fs.FileMode) {
	c.List = append(c.List, Change{Kind: Deleted, Path: relative, Mode: fileType, Deleted: c.countReal(relative)})
}

// countReal counts a real entry and all that it holds.
func (c *Changes) countReal(relative string) int {
	count := 1
	for _, entry := range c.Scan.Entries(relative) {
		count += c.countReal(policy.Join(relative, entry.Name))
	}
	return count
}

// readEntry finds the changes at one name of a folder that the real root has too.
func (c *Changes) readEntry(ctx context.Context, relative string, hidesReal bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := os.Lstat(c.hostPath(relative))
	if err != nil {
		return err
	}
	old, existed := c.Scan.Lookup(relative)
	_, wasFolder := c.Scan.FolderMode(relative)
	switch {
	case isWhiteout(info):
		// This also holds for a name that the scan did not show, which the judge then refuses.
		c.delete(relative, old.Type)
		return nil
	case isSpecial(info.Mode()) && existed && isSpecial(old.Type):
		return nil
	case isSpecial(info.Mode()):
		c.LeftOut = append(c.LeftOut, relative)
		if existed {
			c.delete(relative, old.Type)
		}
		return nil
	case info.IsDir() && wasFolder:
		return c.readFolder(ctx, relative, hidesReal)
	case existed && old.Type == info.Mode().Type() && !info.IsDir():
		return c.readFile(ctx, relative, info)
	}
	change := Change{Kind: Added, Path: relative, Mode: appliedMode(info)}
	if existed {
		change.Kind = Replaced
		change.Deleted = c.countReal(relative)
	}
	change.Added, err = c.clean(ctx, relative, info)
	c.List = append(c.List, change)
	return err
}

// readFile finds how a file or link differs from the real one. The overlay copies
// a file as soon as it is opened for writing, so it may not differ at all.
func (c *Changes) readFile(ctx context.Context, relative string, info fs.FileInfo) error {
	if _, err := c.clean(ctx, relative, info); err != nil {
		return err
	}
	change := Change{Kind: Modified, Path: relative, Mode: appliedMode(info)}
	old, err := c.Scan.Stat(relative)
	// If the real file cannot be compared, it counts as modified, and the check for conflicts decides.
	mayBeSame := err == nil && (old.Mode() == info.Mode() || old.Mode() == change.Mode)
	if mayBeSame && c.isSameButForModeAndTime(ctx, relative, info, old) {
		// A file with a new hard link must be moved, or its two names would part.
		if info.ModTime().Equal(old.ModTime()) && linkCount(info) == 1 {
			return nil
		}
		// A file that loses its setuid or setgid bit is more than touched.
		if old.Mode() == change.Mode {
			change.Kind = Touched
		}
	}
	c.List = append(c.List, change)
	return nil
}

// appliedMode returns the mode that a staged entry will have in the real root.
func appliedMode(info fs.FileInfo) fs.FileMode {
	if info.IsDir() {
		return fs.ModeDir | info.Mode()&folderModeBits | ownerLists
	}
	return info.Mode() &^ (fs.ModeSetuid | fs.ModeSetgid)
}

// clean makes a staged entry, and all that it holds, fit for the real root. It returns how many entries that is.
func (c *Changes) clean(ctx context.Context, relative string, info fs.FileInfo) (count int, err error) {
	path := c.hostPath(relative)
	if isLink(info) {
		return 1, nil
	}
	// Reading and removing attributes and entries takes these permissions.
	needed := fs.FileMode(0o600)
	if info.IsDir() {
		needed = ownerLists | ownerWrite
	}
	if err := allowOwner(path, info, needed); err != nil {
		return 0, err
	}
	if err := removeOverlayAttributes(path); err != nil {
		return 0, err
	}
	count = 1
	if info.IsDir() {
		held, err := c.cleanEntries(ctx, relative)
		if err != nil {
			return 0, err
		}
		count += held
	}
	if mode := appliedMode(info); mode != info.Mode()|needed {
		return count, os.Chmod(path, mode)
	}
	return count, nil
}

func (c *Changes) cleanEntries(ctx context.Context, folder string) (count int, err error) {
	entries, err := os.ReadDir(c.hostPath(folder))
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		relative := policy.Join(folder, entry.Name())
		info, err := entry.Info()
		if err != nil {
			return 0, err
		}
		if isSpecial(info.Mode()) {
			if !isWhiteout(info) {
				c.LeftOut = append(c.LeftOut, relative)
			}
			if err := os.Remove(c.hostPath(relative)); err != nil {
				return 0, err
			}
			continue
		}
		held, err := c.clean(ctx, relative, info)
		if err != nil {
			return 0, err
		}
		count += held
	}
	return count, nil
}

// allowOwner adds permissions to a file or folder, unless it has them.
func allowOwner(path string, info fs.FileInfo, needed fs.FileMode) error {
	if info.Mode()&needed == needed {
		return nil
	}
	return os.Chmod(path, info.Mode()|needed)
}

func isLink(info fs.FileInfo) bool { return info.Mode().Type() == fs.ModeSymlink }

// isSpecial reports whether the mode is that of a FIFO, a socket or a device.
func isSpecial(mode fs.FileMode) bool { return mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }
