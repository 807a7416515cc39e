//go:build unix

package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestUndoAndItsUndo(t *testing.T) {
	w := newWorld(t, oldTree...)
	old := w.snapshot()
	id := w.apply(everyStep)
	changed := w.snapshot()
	_, err := w.state.Begin(Origin{}).CheckUndo(t.Context(), w.reach, id, false)
	w.must(err)
	w.wantRoots(changed)

	undoID := w.mustUndo(id, false)
	w.wantRoots(old)
	if _, err := w.undo(id, true); !errors.Is(err, ErrUndone) || !strings.Contains(err.Error(), undoID) {
		t.Errorf("a second undo gave %v", err)
	}
	redoID := w.mustUndo(undoID, false)
	w.wantRoots(changed)
	if _, err := w.undo(id, false); !errors.Is(err, ErrUndone) || !strings.Contains(err.Error(), redoID) {
		t.Errorf("an undo after the redo gave %v", err)
	}
	entries := w.entries()
	if len(entries) != 3 || entries[0].Undoes != undoID || entries[2].UndoneBy != undoID || entries[2].Bytes != 0 {
		t.Errorf("the entries are %+v", entries)
	}
	for _, entry := range entries {
		w.must(w.state.Remove(entry.ID))
	}
	w.wantNoLeftovers()
}

// randomChange returns steps that can be made on the tree, and may build on each other.
func randomChange(random *rand.Rand, tree snapshot, round int) change {
	isFolder := map[string]bool{}
	for name, description := range tree {
		isFolder[name] = description[0] == 'd'
	}
	drop := func(top string) {
		for name := range isFolder {
			if name == top || strings.HasPrefix(name, top+"/") {
				delete(isFolder, name)
			}
		}
	}
	randomName := func() (name string, usable bool) {
		name = rootNames[random.IntN(2)]
		for range 1 + random.IntN(3) {
			name += "/" + []string{"a", "b"}[random.IntN(2)]
		}
		return name, isFolder[filepath.Dir(name)]
	}
	// The first step makes sure that the change is recorded.
	c := change{staged: []string{fmt.Sprintf("one/round=%d", round)}, steps: []string{"put one/round"}}
	var staged []string
	for range 20 {
		name, usable := randomName()
		_, exists := isFolder[name]
		overlaps := func(other string) bool {
			return strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/")
		}
		switch kind := random.IntN(8); {
		case !usable:
		case kind < 5 && !slices.ContainsFunc(staged, overlaps):
			form := []string{"/", "/", "/", "->a", fmt.Sprintf("=%d", random.Int())}[kind]
			staged = append(staged, name)
			c.staged = append(c.staged, name+form)
			c.steps = append(c.steps, "put "+name)
			drop(name)
			isFolder[name] = form == "/"
		case kind == 5 && exists:
			c.steps = append(c.steps, "remove "+name)
			drop(name)
		case kind == 6 && isFolder[name]:
			c.steps = append(c.steps, "chmod "+name+" "+[]string{"555", "700", "755"}[random.IntN(3)])
		case kind == 7 && exists:
			to, usable := randomName()
			if _, taken := isFolder[to]; usable && !taken && !overlaps(to) {
				c.steps = append(c.steps, "move "+name+" "+to)
				isFolder[to] = isFolder[name]
				drop(name)
				return c
			}
		}
	}
	return c
}

func TestEntriesAreUndoneInTurn(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t)
		trees := []snapshot{w.snapshot()}
		var ids []string
		for round := range 5 {
			ids = append(ids, w.apply(randomChange(random, trees[round], round)))
			trees = append(trees, w.snapshot())
		}
		for i := range slices.Backward(ids) {
			ids[i] = w.mustUndo(ids[i], seed%2 == 0)
			w.wantRoots(trees[i])
		}
		for i, id := range ids {
			w.mustUndo(id, false)
			w.wantRoots(trees[i+1])
		}
	}
}

func TestUndoOfChangedPathNeedsForce(t *testing.T) {
	tree := []string{"one/file=old", "one/gone=bye", "one/dir/sub/inner=old", "one/from=m", "one/mode/"}
	c := change{
		staged: []string{"one/file=newer", "one/new/a=a", "one/dir/sub/inner=newer", "one/made/"},
		steps:  []string{"put one/file", "remove one/gone", "put one/new", "put one/dir/sub/inner", "put one/made", "move one/from one/made/to", "chmod one/mode 700"},
	}
	for name, test := range map[string]struct{ remove, plant, changed []string }{
		"same size and time": {plant: []string{"one/file=NEWER"}, changed: []string{"file"}},
		"several":            {plant: []string{"one/gone=back", "one/new/b=b", "one/mode:711"}, changed: []string{"gone", "mode", "new"}},
		"removed":            {remove: []string{"one/file", "one/new"}, changed: []string{"file", "new"}},
		"folder removed":     {remove: []string{"one/dir"}, changed: []string{"dir/sub/inner"}},
		"folder is a link":   {remove: []string{"one/dir"}, plant: []string{"one/dir->mode"}, changed: []string{"dir/sub/inner"}},
		"old name taken":     {plant: []string{"one/from=other"}, changed: []string{"from"}},
		"in a later round":   {plant: []string{"one/made/more=more"}, changed: []string{"made"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, tree...)
			old := w.snapshot()
			id := w.apply(c)
			for _, name := range test.remove {
				w.must(os.RemoveAll(w.path(name)))
			}
			w.plant(test.plant...)
			edited := w.snapshot()
			var want []string
			for _, name := range test.changed {
				want = append(want, w.path("one/"+name))
			}
			_, err := w.undo(id, false)
			w.wantRefusal(err, "changed since")
			if changed, ok := errors.AsType[*confine.ChangedError](err); !ok || !slices.Equal(changed.Names, want) {
				t.Errorf("got %v, want the names %q", err, want)
			}
			w.wantRoots(edited)

			forcedID := w.mustUndo(id, true)
			w.wantRoots(old)
			w.mustUndo(forcedID, false)
			w.wantRoots(edited)
		})
	}
}

func TestUndoFollowsTodaysPolicy(t *testing.T) {
	for want, adjust := range map[string]func(*policy.Policy, *policy.Mode){
		`/tree" holds, or would hold`: func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Deny = []string{"b"} },
		`/tree/a" is protected`:       func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Protect = []string{"a"} },
		`/new/deep/n" is protected`:   func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Protect = []string{"n"} },
		`/one/moved/m" is protected`:  func(p *policy.Policy, _ *policy.Mode) { p.Roots[0].Protect = []string{"/moved/m"} },
		`/two" is read-only`:          func(_ *policy.Policy, m *policy.Mode) { m.Write = []string{"one"} },
		"not among the allowed":       func(p *policy.Policy, _ *policy.Mode) { p.Roots = p.Roots[:1] },
	} {
		w := newWorld(t, oldTree...)
		id := w.apply(everyStep)
		changed := w.snapshot()
		w.start(adjust)
		for _, force := range []bool{false, true} {
			_, err := w.undo(id, force)
			w.wantRefusal(err, want)
			w.wantRoots(changed)
		}
	}
}

func TestLargeOldContentReturns(t *testing.T) {
	w := newWorld(t, "one/big="+strings.Repeat("x", 1<<20+1))
	old := w.snapshot()
	w.mustUndo(w.apply(change{steps: []string{"remove one/big"}}), false)
	w.wantRoots(old)
}

func TestNamesMayBeAnyBytes(t *testing.T) {
	names := []string{"a\nb", "100%41", `back\slash"`, "é\uFFFD"}
	if runtime.GOOS == "linux" {
		names = append(names, "\xff\xfe")
	}
	for _, name := range names {
		w := newWorld(t, "one/"+name+"/"+name+"=old")
		old := w.snapshot()
		w.mustUndo(w.apply(change{steps: []string{"remove one/" + name + "/" + name}}), false)
		w.wantRoots(old)
	}
}

func TestUsersUndoOnlyTheirOwnEntries(t *testing.T) {
	w := newWorld(t, "one/local/a=mine", "one/other/a=theirs")
	w.start(func(p *policy.Policy, _ *policy.Mode) {
		p.Roots[0].PerUser = true
		p.Roots[0].Mount = "/files"
	})
	old := w.snapshot()
	id := w.apply(change{steps: []string{"remove one/a"}})
	w.reach = w.reach.As("other")
	tx := w.state.Begin(Origin{User: "other"})
	defer tx.Close()
	if _, err := tx.Undo(t.Context(), w.reach, id, false); !errors.Is(err, ErrNoEntry) {
		t.Errorf("got %v", err)
	}
	w.mustUndo(id, false)
	w.wantRoots(old)
}

func TestEntryIsNotRemovedDuringItsUndo(t *testing.T) {
	w := newWorld(t, "one/a=a")
	id := w.apply(change{steps: []string{"remove one/a"}})
	lock, err := w.state.lockEntry(w.entries()[0].Heading)
	w.must(err)
	_, undoErr := w.undo(id, false)
	if err := w.state.Remove(id); !errors.Is(err, ErrInUse) || !errors.Is(undoErr, ErrInUse) {
		t.Errorf("got %v and %v", err, undoErr)
	}
	lock.Close()
	w.mustUndo(id, false)
}

func TestNewerFormatIsRefusedAndKept(t *testing.T) {
	w := newWorld(t, "one/a=a")
	id := w.apply(change{steps: []string{"remove one/a"}})
	file := filepath.Join(w.state.dir, entriesOf(w.path("one")), id)
	data, err := os.ReadFile(file)
	w.must(err)
	newer := bytes.Replace(data, []byte(`"format":1`), []byte(`"format":2`), 1)
	w.must(os.WriteFile(file, newer, 0o600))
	journal := filepath.Join(w.state.dir, journalsFolder, "abcdefghij")
	w.must(os.WriteFile(journal, []byte(`{"format":2,"time":5}`), 0o600))

	recoveries := w.recover()
	if len(recoveries) != 1 {
		t.Fatalf("got %v", recoveries)
	}
	_, undoErr := w.undo(id, true)
	for _, err := range []error{undoErr, w.state.Remove(id), w.entries()[0].Problem, recoveries[0].Problem} {
		if !errors.Is(err, ErrNewerFormat) {
			t.Errorf("got %v", err)
		}
	}
	_, err = os.Stat(journal)
	w.must(err)
	w.must(os.WriteFile(file, data, 0o600))
	w.mustUndo(id, false)
}

// TestFormatOne reads an entry as the first version wrote it.
func TestFormatOne(t *testing.T) {
	w := newWorld(t, "one/made/", "one/mode/", "state/fencegen/stashes/stash/kept-1=old")
	text := `{"format":1,"id":"abcdefghij","time":"2026-01-01T00:00:00Z","origin":{"server":"s","user":"","caller":"c","tool":"t"}}
{"actions":[{"kind":"remove","at":["$/one","","a%25"],"kept":{"at":["$/state/fencegen/stashes/stash","","kept-1"],"bytes":3}}]}
{"actions":[{"kind":"chmod","at":["$/one","","mode"],"old_mode":448,"mode":493},{"kind":"put","at":["$/one","","made"],"left":"63c42dc77e6ceac21f22fa2732768d8dfd87fc8b27f255fa6917b58a4dbab5e2"}]}
`
	w.plant("one/made/f=f", "one/made:755", "one/made/f:644", "one/mode:755")
	folder := filepath.Join(w.state.dir, entriesOf(w.path("one")))
	w.must(os.MkdirAll(folder, 0o700))
	w.must(os.WriteFile(filepath.Join(folder, "abcdefghij"), []byte(strings.ReplaceAll(text, "$", w.dir)), 0o600))
	w.mustUndo("abcdefghij", false)
	w.wantRoots(snapshotOf(t, "one/a%=old", "one/mode/", "one/mode:700"))
}

func TestDamagedEntryIsRefusedAndCanBeRemoved(t *testing.T) {
	w := newWorld(t, oldTree...)
	id := w.apply(everyStep)
	changed := w.snapshot()
	file := filepath.Join(w.state.dir, entriesOf(w.path("one")), id)
	info, err := os.Stat(file)
	w.must(err)
	w.must(os.Truncate(file, info.Size()-1))
	if _, err := w.undo(id, true); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
	w.wantRoots(changed)
	for _, odd := range []string{"", "..", "../../journals"} {
		if err := w.state.Remove(odd); !errors.Is(err, ErrNoEntry) {
			t.Errorf("%q: got %v", odd, err)
		}
	}
	w.must(w.state.Remove(id))
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	w.recover()
	w.wantNoLeftovers()
}
