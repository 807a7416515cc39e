package memory_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestViewsWorkOnAFullDisk(t *testing.T) {
	onStores(t, func(w *world) {
		if err := syscall.Mount("tmpfs", w.dir, "tmpfs", 0, "size=256k"); err != nil {
			w.Skip("a small disk cannot be mounted: ", err)
		}
		w.Cleanup(func() { w.must(syscall.Unmount(w.dir, syscall.MNT_DETACH)) })
		w.start("write", policy.Root{}).do(create(note, "kept"))
		w.age()
		filler := filepath.Join(w.dir, ".filler")
		if err := os.WriteFile(filler, make([]byte, policy.MiB), 0o600); !errors.Is(err, syscall.ENOSPC) {
			w.Fatalf("the disk did not fill: %v", err)
		}

		c := w.start("write", policy.Root{ExpireAfter: 100 * policy.Day})
		c.expect(view(note), content+"\n     1\tkept")
		if w.kind == "sqlite" {
			const full = "Error: the disk of the memory database is full, and nothing was changed…"
			c.expect(create("/memories/new/f", "x"), full)
			c.expect(remove(note), full)
			w.must(os.Remove(filler))
		} else {
			c.expect(create("/memories/new/f", "x"), `Error: "/memories/new/f": no space left on device…`)
		}
		c.expectNames("note.md")
		c.do(remove(note), create("/memories/new/f", "x"))
	}, "folder", "sqlite")
}
