package confine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Inventory visits everything below a folder, by its path from there, and enters
// no link. Denied entries take up room like any other, so unlike List it visits
// them too: a caller must check a name before it shows it.
func (f File) Inventory(ctx context.Context, visit func(relative string, info fs.FileInfo)) error {
	if err := f.path.Broken(); err != nil {
		return f.fail(err)
	}
	folder, err := f.disk().descend(f.relative(), 0)
	if err != nil {
		return f.fail(err)
	}
	defer folder.Close()
	return f.fail(takeInventory(ctx, folder, "", visit))
}

func takeInventory(ctx context.Context, folder *os.Root, prefix string, visit func(string, fs.FileInfo)) error {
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
		relative := policy.Join(prefix, entry.Name())
		info, err := entry.Info()
		if err == nil {
			visit(relative, info)
		}
		// No call can name anything deeper, and each level holds a descriptor.
		if err == nil && info.IsDir() && strings.Count(relative, "/") < policy.MaxDepth {
			var inner *os.Root
			if inner, err = openFolder(folder, entry.Name()); err == nil {
				err = takeInventory(ctx, inner, relative, visit)
				inner.Close()
			}
		}
		// An entry may go while it is read, and a folder such as lost+found may be closed to the server.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// Touch sets a regular file's modification time to now. It changes no content,
// and is allowed wherever reading is: that is how a read keeps a file from expiring.
func (f File) Touch() error {
	folder, name, err := f.disk().parent(f.relative())
	if err != nil {
		return f.fail(err)
	}
	defer folder.Close()
	info, err := folder.Lstat(name)
	if err == nil {
		err = notRegular(typeOf(info))
	}
	if err == nil {
		err = folder.Chtimes(name, time.Time{}, time.Now())
	}
	return f.fail(err)
}
