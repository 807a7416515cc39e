package confine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// newScanWorld has the root of [bothPaths], with the fast path that a scan needs.
func newScanWorld(t *testing.T, entries ...string) *world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{T: t, dir: dir, fast: true}
	w.must(err)
	w.plant(entries...)
	w.reach = w.serve(true)
	return w
}

func (w *world) scan(mounted ...string) *Scan {
	w.Helper()
	scan, err := w.reach.Folders()[0].Scan(w.Context(), mounted)
	w.must(err)
	return scan
}

// isUnchanged asks the scan about a path as it is now.
func (w *world) isUnchanged(scan *Scan, relative string) bool {
	info, _ := os.Lstat(filepath.Join(w.dir, "work", relative)) // it is nil if nothing is there
	return scan.Unchanged(w.reach.Folders()[0], relative, info)
}

func (w *world) wantHidden(scan *Scan, want ...string) {
	w.Helper()
	var got []string
	for _, entry := range scan.Hidden {
		got = append(got, entry.Path)
	}
	if !slices.Equal(got, want) {
		w.Errorf("%q are hidden, want %q", got, want)
	}
}

func TestScanSortsEntries(t *testing.T) {
	temporary := "a/" + temporaryName()
	w := newScanWorld(t, "work/a/.ENV", "work/a/plain", "work/private/.env", "work/config.yaml/config.yaml", "work/"+temporary)
	scan := w.scan()
	w.wantHidden(scan, "a/.ENV", "private")
	if !slices.Equal(scan.Protected, []string{"config.yaml"}) || !slices.Equal(scan.Temporary, []string{temporary}) {
		t.Errorf("%q are protected, and %q temporary", scan.Protected, scan.Temporary)
	}
	if entries := scan.Entries("a"); len(entries) != 1 || entries[0].Name != "plain" {
		t.Errorf("the entries are %v", entries)
	}
	if _, err := scan.Stat("a/.ENV"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the stat of a denied file gives %v", err)
	}
}

func TestScanHidesWhatIsTooDeepToJudge(t *testing.T) {
	deepest := strings.Repeat("d/", policy.MaxDepth)
	w := newScanWorld(t, "work/"+deepest+"d/file")
	w.wantHidden(w.scan(), deepest+"d")
}

func TestScanHidesANestedPlaceUnlessItIsMounted(t *testing.T) {
	w := newScanWorld(t, "work/inner/.env")
	w.reach = w.serve(true, "work/inner")
	w.wantHidden(w.scan(), "inner")
	w.wantHidden(w.scan(filepath.Join(w.dir, "work/inner")))
}

func TestScanHidesAFolderWhoseEntriesCannotBeLookedAt(t *testing.T) {
	w := newScanWorld(t, "work/shut/.env", "work/shut/config.yaml", "work/shut/"+temporaryName())
	shut := filepath.Join(w.dir, "work/shut")
	w.must(os.Chmod(shut, 0o400))
	defer func() { w.must(os.Chmod(shut, 0o700)) }()
	scan := w.scan()
	if os.Geteuid() == 0 {
		w.wantHidden(scan, "shut/.env")
		return
	}
	w.wantHidden(scan, "shut")
	if len(scan.Protected)+len(scan.Temporary) > 0 {
		t.Errorf("%q are protected, and %q temporary", scan.Protected, scan.Temporary)
	}
}

func TestScanEndsWithItsContext(t *testing.T) {
	w := newScanWorld(t, "work/file")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := w.reach.Folders()[0].Scan(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestScanTellsAChangeRightAfterItFromOneRightBefore(t *testing.T) {
	w := newScanWorld(t, "work/before", "work/after")
	for range 20 {
		w.plant("work/before=x")
		scan := w.scan()
		scan.AwaitClock()
		w.plant("work/after=x")
		if !w.isUnchanged(scan, "before") || w.isUnchanged(scan, "after") {
			t.Fatal("a change was put on the wrong side of the scan")
		}
	}
}

func TestScanKnowsAFolderByItsIdentityAndMode(t *testing.T) {
	w := newScanWorld(t, "work/a/file", "work/b/file", "work/shared/file")
	work := filepath.Join(w.dir, "work")
	w.must(os.Chmod(work+"/shared", 0o755|fs.ModeSetgid|fs.ModeSticky))
	scan := w.scan()
	w.must(os.Rename(work+"/a", work+"/old"))
	w.must(os.Rename(work+"/b", work+"/a"))
	if w.isUnchanged(scan, "a") || !w.isUnchanged(scan, "shared") {
		t.Error("a folder was mistaken")
	}
}

func TestScanFindsNewEntriesButNoServersOwn(t *testing.T) {
	w := newScanWorld(t, "work/a/file", "work/b/file")
	scan := w.scan()
	w.plant("work/a/"+temporaryName(), "work/b/new")
	place := w.reach.Folders()[0]
	for folder, want := range map[string]bool{"a": false, "b": true, "missing": true} {
		if got := scan.HasGained(place, folder); got != want {
			t.Errorf("%s: got %t", folder, got)
		}
	}
}
