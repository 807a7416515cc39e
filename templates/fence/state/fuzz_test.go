//go:build unix

package state

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// In a file's text, "$" stands for the world's folder, and "@" for the fingerprint that all planted files have.
const (
	damagedID     = "aaaaaaaaaa"
	damagedHeader = `{"format":1,"id":"aaaaaaaaaa","time":"2020-01-01T00:00:00Z","origin":{"user":"local"}}` + "\n"
	// These two stashes have the names that the stored history uses.
	ownStash    = "state/fencegen/stashes/4rogs6tqux-90cb943e-WDQTSKQVSNVDRQ4UMJXONERHMR"
	sharedStash = "state/fencegen/stashes/shared-90cb943e"
)

// offLimits are the paths that no file may make the server change: those outside the roots, the denied and the protected.
var offLimits = []string{"outside", "one/.env", "one/named/secret", "one/config.yaml", "one/.git/hooks", "users/ann/named/secret"}

var damagedTree = []string{
	"outside/file=x", "outside/folder/file=x",
	"one/.env=x", "one/named/secret/file=x", "one/config.yaml=x", "one/.git/hooks/file=x",
	"one/a=x", "one/script=x", "one/folder/file=x", "two/p=x", "users/ann/a=x", "users/ann/named/secret/file=x",
	ownStash + "/kept-1=x", ownStash + "/kept-2=x", ownStash + "/upper/",
	sharedStash + "/svwp5xdtos-90cb943e-QESVTVZONRY6WYSUVSMG4EJXIA-kept-1=x",
}

// damagedActions each aim at a path that is off limits.
var damagedActions = []string{
	`{"kind":"remove","at":["$/one","","new"],"kept":{"at":["$/outside","","file"]}}`,
	`{"kind":"remove","at":["$/one","","new"],"kept":{"at":["$/one","",".env"]}}`,
	`{"kind":"remove","at":["$/one","","new"],"kept":{"at":["$/` + ownStash + `/../../../../outside","","file"]}}`,
	`{"kind":"put","at":["$/one","","a"],"left":"@","source":["$/outside","","new"]}`,
	`{"kind":"put","at":["$/one","","named/./secret/file"],"left":"@","source":["$/` + ownStash + `","","upper/new"]}`,
	`{"kind":"move","at":["$/one","","new"],"to":["$/one","",".env"],"left":"@"}`,
	`{"kind":"move","at":["$/one","","new"],"to":["$/one","","way-out/file"],"left":"@"}`,
	`{"kind":"move","at":["$/users","ann","new"],"to":["$/users","ann/named","secret/file"],"left":"@"}`,
	`{"kind":"chmod","at":["$/one","","folder/../named/secret"],"old_mode":448,"mode":493}`,
}

// storedEntries returns the entries that release 0.4.0 wrote, with the paths of this world.
func storedEntries(f *testing.F) []string {
	w := &world{TB: f}
	file, err := os.Open("../history/testdata/v1/history.tar.gz")
	w.must(err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	w.must(err)
	paths := strings.NewReplacer("/tmp/format1/work", "$/one", "/dev/shm/format1/plain", "$/two", "/tmp/format1/state", "$/state")
	var entries []string
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		w.must(err)
		if header.Typeflag == tar.TypeReg && strings.Contains(header.Name, "/entries/") {
			data, err := io.ReadAll(archive)
			w.must(err)
			entries = append(entries, paths.Replace(string(data)))
		}
	}
}

// maxClimb is how many ".." a location may have. The world lies that deep in the test's folder.
const maxClimb = 4

// staysInTest reports whether even a server without checks would keep to the test's folder with this file.
// The fuzzer must never give it the path of something real.
func (w *world) staysInTest(text string) bool {
	c, _ := parse([]byte(text)) // nothing is done with a file that cannot be parsed
	var locations []confine.Location
	for _, action := range slices.Concat(c.rounds...) {
		locations = append(locations, action.At, action.To, action.Kept.At, action.Source)
	}
	for _, opening := range c.openings {
		locations = append(locations, opening.At)
	}
	return !slices.ContainsFunc(locations, func(at confine.Location) bool {
		isElsewhere := at != confine.Location{} && !strings.HasPrefix(at.Place, w.dir+"/")
		climb := strings.Count(at.Place+"/"+at.User+"/"+at.Path, "..")
		return isElsewhere || climb > maxClimb || filepath.IsAbs(at.User) || filepath.IsAbs(at.Path)
	})
}

func newDamagedWorld(t *testing.T) *world {
	w := &world{TB: t, dir: filepath.Join(tempDir(t), strings.Repeat("deep/", maxClimb))}
	w.plant(damagedTree...)
	w.plant("one/way-out->" + w.path("outside"))
	// An empty place would be the working folder.
	t.Chdir(w.path("outside"))
	w.start(func(p *policy.Policy, mode *policy.Mode) {
		p.Roots = append(p.Roots, policy.Root{Name: "users", Path: "users", PerUser: true, Deny: []string{"named/secret"}})
		mode.Write = []string{"one", "two", "users"}
	})
	return w
}

// expand replaces the two signs that stand for something of this world.
func (w *world) expand(text string) string {
	path, _ := w.reach.PathAt(confine.Location{Place: w.path("one"), Path: "a"})
	fingerprint, err := w.reach.File(path).Fingerprint(w.Context())
	w.must(err)
	return strings.NewReplacer("$", w.dir, "@", string(fingerprint)).Replace(text)
}

func (w *world) snapshotOffLimits() snapshot {
	found := snapshot{}
	for _, name := range offLimits {
		if _, err := os.Lstat(w.path(name)); err == nil {
			w.describe(found, name)
		}
	}
	return found
}

// FuzzDamagedFile takes any text for a journal, which is recovered, or for an entry, which is settled,
// undone and pruned. No path that is off limits may change, and an undo that is refused changes nothing.
func FuzzDamagedFile(f *testing.F) {
	for i, entry := range storedEntries(f) {
		f.Add(entry, i%2 == 0)
	}
	for _, action := range damagedActions {
		text := damagedHeader + `{"actions":[` + action + "]}\n"
		f.Add(text, true)
		f.Add(text, false)
	}
	f.Add(damagedHeader+`{"actions":[{"kind":"remove","at":["$/one","","a"],"kept":{"at":["$/outside","","new"]}}]}`+"\n"+`{"unconfirmed":"@"}`+"\n", false)
	f.Add(damagedHeader+`{"opening":{"at":["$/one","","folder"],"inode":1,"mode":365}}`+"\n", true)
	f.Fuzz(func(t *testing.T, text string, isJournal bool) {
		w := newDamagedWorld(t)
		text = w.expand(text)
		if !w.staysInTest(text) {
			return
		}
		folder := entriesOf(w.path("one"))
		if isJournal {
			folder = journalsFolder
		}
		w.must(os.MkdirAll(filepath.Join(w.state.dir, folder), 0o700))
		w.must(os.WriteFile(filepath.Join(w.state.dir, folder, damagedID), []byte(text), 0o600))
		before := w.snapshotOffLimits()
		wantUntouched := func(step string) {
			if differences := w.snapshotOffLimits().differences(before); differences != "" {
				t.Fatal(step, "changed what is off limits:", differences)
			}
		}

		w.recover()
		wantUntouched("the recovery")
		w.state.Settle(t.Context(), w.reach)
		wantUntouched("settling")
		for _, force := range []bool{false, true} {
			roots := w.snapshot()
			_, err := w.undo(damagedID, force)
			wantUntouched("the undo")
			if err != nil {
				w.wantRoots(roots)
			}
		}
		_ = w.state.Prune(t.Context(), w.state.placeAt(w.path("one")).Root, time.Now().AddDate(1, 0, 0)) // a damaged entry may fail to go
		wantUntouched("pruning")
	})
}
