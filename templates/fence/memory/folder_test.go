//go:build unix

package memory_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestFilesArePrivate(t *testing.T) {
	want := map[string]map[string]fs.FileMode{
		"folder": {"/local": 0o700, "/local/a": 0o700, "/local/b": 0o700, "/local/b/f": 0o600},
		"sqlite": {"/state": 0o700, "/" + sqliteFile: 0o600},
	}
	onStores(t, func(w *world) {
		w.start("write", policy.Root{PerUser: true}).do(
			create("/memories/a/f", ""), insert("/memories/a/f", 0, "x"), rename("/memories/a/f", "/memories/b/f"))
		got := map[string]fs.FileMode{}
		w.must(filepath.Walk(w.dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && path != w.dir {
				got[path[len(w.dir):]] = info.Mode().Perm()
			}
			return err
		}))
		if diff := cmp.Diff(want[w.kind], got); diff != "" {
			w.Error(diff)
		}
	}, "folder", "sqlite")
}

func TestWhatPeoplePutInTheFolder(t *testing.T) {
	onStores(t, func(w *world) {
		outside := w.TempDir()
		w.must(os.WriteFile(filepath.Join(outside, "f"), make([]byte, 500), 0o600))
		w.must(os.Symlink(outside, filepath.Join(w.dir, "link")))
		w.must(os.WriteFile(filepath.Join(w.dir, "note.md"), []byte("caf\xe9 a"), 0o600))
		w.must(os.WriteFile(filepath.Join(w.dir, "wide"), []byte("\xff\xfea\x00"), 0o600))
		c := w.start("write", policy.Root{Quota: 100})
		c.expectNames("link", "note.md", "wide")
		c.expect(view("/memories/link/f"), "Refused (path)…")
		c.expect(view(note), "[Bytes that are not UTF-8…")
		c.expect(view("/memories/wide"), "Here's the content of /memories/wide with line numbers:\n     1\ta")
		c.do(replace(note, " a", " bb"), remove("/memories/link"))
		if _, err := os.Stat(filepath.Join(outside, "f")); err != nil || w.storedNote() != "caf\xe9 bb" {
			w.Errorf("%v, %q", err, w.storedNote())
		}
	}, "folder")
}

func TestADatabaseBehindALinkIsPrivate(t *testing.T) {
	onStores(t, func(w *world) {
		link := filepath.Join(w.dir, sqliteFile)
		target := filepath.Join(w.TempDir(), "new.db")
		w.must(os.MkdirAll(filepath.Dir(link), 0o700))
		w.must(os.Symlink(target, link))
		w.start("write", policy.Root{}).do(create(note, "private"))
		info, err := os.Stat(target)
		w.must(err)
		if info.Mode().Perm() != 0o600 {
			w.Errorf("the database has the mode %v", info.Mode())
		}
	}, "sqlite")
}
