package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// oneMoreUser is the ACL user::rw-, user:1234:rw-, group::---, mask::rw-, other::---.
const oneMoreUser = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
	"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

func TestWriteKeepsAttributes(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/d/listed=old", "work/d/plain=old")
		for _, tt := range []struct{ holder, name, value, file, kept, want string }{
			{"d/listed", "user.tag", "red", "d/listed", "user.tag", "red"},
			{"d/listed", accessList, oneMoreUser, "d/listed", accessList, oneMoreUser},
			{"d", "system.posix_acl_default", oneMoreUser, "d/plain", accessList, ""},
		} {
			err := unix.Setxattr(filepath.Join(w.dir, "work", tt.holder), tt.name, []byte(tt.value), 0)
			if errors.Is(err, unix.ENOTSUP) {
				w.Skip("the file system has no " + tt.name)
			}
			w.must(err)
			w.must(w.write(tt.file, "new"))
			got := readAttribute(func(buffer []byte) (int, error) {
				return unix.Getxattr(filepath.Join(w.dir, "work", tt.file), tt.kept, buffer)
			})
			if string(got) != tt.want {
				w.Errorf("%s of %s is %q, want %q", tt.kept, tt.file, got, tt.want)
			}
		}
	})
}

func TestMoveAcrossDevicesIsLikeARename(t *testing.T) {
	w, far := twoDevices(t)
	near := w.dir + "/work"
	w.plant("work/d/run=x", "work/d/shared/notes=y", "work/d/link->run", "work/piped/a=a")
	w.must(unix.Mkfifo(near+"/piped/fifo", 0o600))
	for name, mode := range map[string]fs.FileMode{"d/run": 0o777, "d/shared/notes": 0o460, "d/shared": 0o770 | fs.ModeSetgid, "d": 0o751} {
		_ = os.Chown(filepath.Join(near, name), 1234, 1234) // only root may
		w.must(os.Chmod(filepath.Join(near, name), mode))
		w.must(os.Chtimes(filepath.Join(near, name), time.Time{}, time.Unix(1e9, 0)))
	}
	w.refuses("a FIFO cannot be copied", func() error { return w.move("piped", far+"/piped") })
	want := w.describe(near + "/d")
	w.must(w.move("d", far+"/d"))
	if got := w.describe(far + "/d"); !maps.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if _, err := os.Lstat(near + "/d"); err == nil {
		t.Error("the source is still there")
	}
	if left, _ := os.ReadDir(far); len(left) != 1 {
		t.Errorf("the other device holds %v", left)
	}
}

// describe gives each entry's content, mode, owner and time, or a link's target.
func (w *world) describe(top string) map[string]string {
	entries := map[string]string{}
	w.must(fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		w.must(err)
		if target, err := os.Readlink(filepath.Join(top, name)); err == nil {
			entries[name] = target
			return nil
		}
		info, err := entry.Info()
		w.must(err)
		content, _ := os.ReadFile(filepath.Join(top, name))
		entries[name] = fmt.Sprint(string(content), info.Mode(), info.Sys().(*syscall.Stat_t).Uid, info.ModTime())
		return nil
	}))
	return entries
}
