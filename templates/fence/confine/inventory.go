package confine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Inventory visits everything below a folder, by its path from there, and enters
// no link. Denied entries take up room like any other, so unlike List it visits
// them too: a caller must check a name before it shows it.
func (f File) Inventory(ctx context.Context, visit func(relative string, info fs.FileInfo)) error {
	if err := f.path.Broken(); err != nil {
		return f.fail(err)
	}
	folder, err := f.disk().openFolder(f.relative())
	if err != nil {
		return f.fail(err)
	}
	defer folder.Close()
	return f.fail(inventoryFolder(ctx, folder, "", visit))
}

func inventoryFolder(ctx context.Context, folder *os.Root, prefix string, visit func(string, fs.FileInfo)) error {
	entries, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if strings.HasPrefix(entry.Name(), policy.TempPrefix) {
			continue
		}
		err := inventoryEntry(ctx, folder, entry, policy.Join(prefix, entry.Name()), visit)
		// An entry may be deleted while it is read, and a folder such as lost+found may be closed to the server.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// inventoryEntry visits one entry of folder, and all below it.
func inventoryEntry(ctx context.Context, folder *os.Root, entry fs.DirEntry, relative string, visit func(string, fs.FileInfo)) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	visit(relative, info)
	// No call can name anything deeper, and each level holds a descriptor.
	if !info.IsDir() || strings.Count(relative, "/") >= policy.MaxDepth {
		return nil
	}
	inner, err := openFolder(folder, entry.Name())
	if err != nil {
		return err
	}
	defer inner.Close()
	return inventoryFolder(ctx, inner, relative, visit)
}
