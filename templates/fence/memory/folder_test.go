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

// The rehearsal must refuse what the change would, or the user is asked to approve a call that cannot succeed.
func TestALinkOnTheWayToAProtectedPathIsRefused(t *testing.T) {
	onStores(t, func(w *world) {
		root := policy.Root{Protect: []string{"/private/**", "/a/inner/rules.md", "/b/free/rules.md"}}
		for _, name := range []string{"private", "a/inner", "c/free", "link"} {
			link := filepath.Join(w.dir, name)
			w.must(os.MkdirAll(filepath.Dir(link), 0o700))
			w.must(os.Symlink("project", link))
		}
		for _, rehearsing := range []bool{false, true} {
			w.rehearsing = rehearsing
			c := w.start("write", root)
			expectRefusal := func(arguments call, link string) {
				w.Helper()
				c.expect(arguments, `Refused (path): "/memories/`+link+`" is a link on the way to a protected path…`)
			}
			expectRefusal(remove("/memories/private"), "private")
			expectRefusal(rename("/memories/private", "/memories/new"), "private")
			expectRefusal(rename("/memories/link", "/memories/b"), "b")
			expectRefusal(remove("/memories/a"), "a/inner")
			expectRefusal(rename("/memories/a", "/memories/new"), "a/inner")
			expectRefusal(rename("/memories/c", "/memories/b"), "b/free")
		}

		const passed = "Error: the call was only rehearsed…"
		c := w.start("write", root)
		c.expect(remove("/memories/link"), passed)
		c.expect(rename("/memories/c", "/memories/new"), passed)
	}, "folder")
}
