package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// mountRoot puts the root and the private folders on a new file system, which mkfs makes in an image.
func (w *world) mountRoot(t *testing.T, mkfs ...string) {
	needRoot(t)
	image := w.write("image", "")
	must(t, os.Truncate(image, 128<<20))
	w.outside(mkfs[0], append(mkfs[1:], image)...)
	mount := filepath.Join(w.top, "mount")
	must(t, os.Mkdir(mount, 0o755))
	if output, err := exec.Command("mount", "-o", "loop", image, mount).CombinedOutput(); err != nil {
		unavailable(t, "this kernel or container cannot mount the image: %s", output)
	}
	t.Cleanup(func() { must(t, unix.Unmount(mount, unix.MNT_DETACH)) })
	t.Setenv("TMPDIR", mount)
	w.policy.Roots[0].Path = filepath.Join(mount, "work")
}

func TestAsRootSnapshotCannotCopyADeniedFile(t *testing.T) {
	w := newWorld(t)
	w.mountRoot(t, "mkfs.btrfs", "-q")
	w.outside("btrfs", "subvolume", "create", w.policy.Roots[0].Path)
	w.write("mount/work/.env", "secret\n")
	w.write("mount/work/notes.txt", "notes\n")
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "other", Path: "outside"})
	w.policy.Modes[0].Write = []string{"other"}
	w.rules.Roots = []string{"work", "other"}
	snapshot := w.declare("sh", "-c", `btrfs subvolume snapshot . "$TMPDIR/s"; cat "$TMPDIR/s/.env"`)
	for _, writes := range [][]string{nil, {"other"}} {
		snapshot.Writes = writes
		got := w.call()
		expect(t, got, "Error: exit status 1.", "\nSandbox: ", "ioctls")
		keepsSecret(t, got)
	}
	snapshot.Unsandboxed = true
	expect(t, w.call(), "Exit status 0.", "secret")

	w.declare("sh", "-c", `cp --reflink=always notes.txt "$TMPDIR/copy" && cat "$TMPDIR/copy"`)
	expect(t, w.call(), "Exit status 0.\nstdout:\nnotes\n")
}

func TestAsRootFileGenerationCannotBeChanged(t *testing.T) {
	const setVersion = "0x40086604" // EXT4_IOC_SETVERSION, which ext4 takes only without checksums
	w := newWorld(t)
	w.mountRoot(t, "mkfs.ext4", "-q", "-O", "^metadata_csum")
	w.write("mount/work/notes.txt", "")
	probe := w.probe("ioctl", setVersion+" notes.txt")
	if got := w.call(); !strings.Contains(got.Text, "inappropriate ioctl") {
		t.Errorf("got %q", got.Text)
	}
	probe.Unsandboxed = true
	expect(t, w.call(), "Exit status 0.")
}
