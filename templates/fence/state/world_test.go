//go:build unix

package state

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// world is a server with the roots "one", which has history, and "two", which has none, and a state folder beside them.
type world struct {
	testing.TB
	dir   string
	state *State
	reach *confine.Reach
	roots *confine.Roots
}

// The expected trees are those of the usual umask.
func init() { syscall.Umask(0o022) }

var rootNames = []string{"one", "two"}

// tempDir is t.TempDir with no link in it, and can hold folders that nobody may list.
func tempDir(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { emptyFolder(t, dir) })
	return dir
}

func emptyFolder(t testing.TB, dir string) {
	top, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer top.Close()
	if err := errors.Join(top.Chmod(".", 0o755), removeContent(top, nil)); err != nil {
		t.Error(err)
	}
}

func newWorld(t testing.TB, entries ...string) *world {
	w := &world{TB: t, dir: tempDir(t)}
	w.plant("one/", "two/")
	w.plant(entries...)
	w.start(nil)
	return w
}

// start starts the server again. adjust, if set, changes its policy and its mode.
func (w *world) start(adjust func(*policy.Policy, *policy.Mode)) {
	w.Helper()
	p := &policy.Policy{Roots: []policy.Root{
		{
			Name:        "one",
			Path:        "one",
			MaxFileSize: policy.MiB,
			Deny:        []string{".env", "named/secret"},
			Protect:     []string{"config.yaml", "conf/app.yaml", ".git/hooks/"},
			History:     &policy.History{Keep: time.Hour},
		},
		{Name: "two", Path: "two"},
	}}
	mode := &policy.Mode{Name: "test", Write: rootNames}
	if adjust != nil {
		adjust(p, mode)
	}
	site := policy.Site{Dir: w.dir, Home: filepath.Join(w.dir, "home")}
	roots, err := confine.Open(p, confine.Host{Site: site, Getenv: w.getenv})
	w.must(err)
	w.Cleanup(func() { roots.Close() })
	w.roots = roots
	tool := &policy.Tool{Name: "tool"}
	for _, root := range p.Roots {
		tool.Roots = append(tool.Roots, root.Name)
	}
	w.reach = roots.Reach(tool, policy.Grant{Mode: mode})
	w.state, err = Open(Config{Site: site, Getenv: w.getenv, Places: roots.Places()})
	w.must(err)
}

func (w *world) getenv(name string) string {
	if name == "XDG_STATE_HOME" {
		return w.path("state")
	}
	return ""
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// plantedAt is the time of the first file that is planted. Each later one is a second newer.
var plantedAt = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func (w *world) plant(entries ...string) {
	w.Helper()
	w.plantIn(w.dir, entries...)
}

// plantIn makes files ("name=content"), links ("name->target") and folders ("name/"), and sets modes ("name:555").
// A file's time follows from its content, so that two runs make the same tree.
func (w *world) plantIn(dir string, entries ...string) {
	w.Helper()
	for _, entry := range entries {
		if name, mode, found := strings.Cut(entry, ":"); found {
			w.must(os.Chmod(filepath.Join(dir, name), parseMode(mode)))
			continue
		}
		name, target, isLink := strings.Cut(entry, "->")
		name, content, _ := strings.Cut(name, "=")
		path := filepath.Join(dir, name)
		w.must(os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case isLink:
			w.must(os.Symlink(target, path))
		case strings.HasSuffix(name, "/"):
			w.must(os.MkdirAll(path, 0o755))
		default:
			w.must(os.WriteFile(path, []byte(content), 0o644))
			w.must(os.Chtimes(path, time.Time{}, plantedAt.Add(time.Duration(len(content))*time.Second)))
		}
	}
}

func parseMode(text string) fs.FileMode {
	mode, _ := strconv.ParseUint(text, 8, 32)
	return fs.FileMode(mode)
}

// snapshot has the mode, the content and the time of each entry in the roots, by its path.
type snapshot map[string]string

func (w *world) snapshot() snapshot {
	w.Helper()
	found := snapshot{}
	for _, root := range rootNames {
		w.describe(found, root)
	}
	return found
}

func (w *world) describe(found snapshot, name string) {
	path := w.path(name)
	info, err := os.Lstat(path)
	w.must(err)
	found[name] = info.Mode().String()
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		w.must(err)
		found[name] += " " + target
		return
	}
	if info.Mode()&0o400 == 0 || (info.IsDir() && info.Mode()&0o100 == 0) {
		w.must(os.Chmod(path, 0o700))
		defer func() { w.must(os.Chmod(path, info.Mode())) }()
	}
	if !info.IsDir() {
		content, err := os.ReadFile(path)
		w.must(err)
		found[name] += fmt.Sprintf(" %q %d", content, info.ModTime().UnixNano())
		return
	}
	entries, err := os.ReadDir(path)
	w.must(err)
	for _, entry := range entries {
		if entry.Name() != StashFolder {
			w.describe(found, name+"/"+entry.Name())
		}
	}
}

// differences returns "" if the two are equal.
func (s snapshot) differences(want snapshot) string {
	names := slices.Concat(slices.Collect(maps.Keys(s)), slices.Collect(maps.Keys(want)))
	slices.Sort(names)
	var text strings.Builder
	for _, name := range slices.Compact(names) {
		if s[name] != want[name] {
			fmt.Fprintf(&text, "\n%q is [%.80s], want [%.80s]", name, s[name], want[name])
		}
	}
	return text.String()
}

func (w *world) wantRoots(want snapshot) {
	w.Helper()
	if differences := w.snapshot().differences(want); differences != "" {
		w.Fatal(differences)
	}
}

func (w *world) wantFile(name, want string) {
	w.Helper()
	got, err := os.ReadFile(w.path(name))
	if err != nil || string(got) != want {
		w.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// folder returns the root that a name starts with, and the rest of the name.
func (w *world) folder(name string) (confine.Folder, string) {
	w.Helper()
	root, rest, _ := strings.Cut(name, "/")
	for _, folder := range w.reach.Folders() {
		if folder.Root.Name == root {
			return folder, rest
		}
	}
	w.Fatalf("no root holds %q", name)
	return confine.Folder{}, ""
}

// change is a batch as text.
type change struct {
	// staged is planted under "upper" in the stashes. Each name starts with its root.
	staged []string
	// steps are "put NAME", "remove NAME", "chmod NAME MODE" and "move NAME NAME".
	steps []string
}

// stage begins a transaction for the change.
func (w *world) stage(c change) (*Transaction, confine.Batch) {
	w.Helper()
	t := w.state.Begin(Origin{Server: "server", User: "local", Tool: "tool"})
	w.Cleanup(t.Close)
	for _, entry := range c.staged {
		folder, rest := w.folder(entry)
		stash, err := t.Stash(folder)
		w.must(err)
		w.plantIn(filepath.Join(stash.Dir, "upper"), rest)
	}
	var batch confine.Batch
	for _, text := range c.steps {
		words := strings.Split(text, " ")
		step := confine.Step{Kind: confine.StepKind(words[0])}
		step.Folder, step.Path = w.folder(words[1])
		switch step.Kind {
		case confine.StepPut:
			step.Source = "upper/" + step.Path
		case confine.StepChmod:
			step.Mode = parseMode(words[2])
		case confine.StepMove:
			step.ToFolder, step.ToPath = w.folder(words[2])
		}
		batch.Steps = append(batch.Steps, step)
	}
	return t, batch
}

// apply makes a change that must succeed, and returns its ID.
func (w *world) apply(c change) string {
	w.Helper()
	t, batch := w.stage(c)
	defer t.Close()
	_, err := t.Apply(w.Context(), batch)
	w.must(err)
	return t.ID()
}

// undo undoes an entry as the operator, and returns the ID of the undo.
func (w *world) undo(id string, force bool) (string, error) {
	t := w.state.Begin(Origin{Server: "server", Tool: "undo"})
	defer t.Close()
	_, err := t.Undo(w.Context(), w.reach, id, force)
	return t.ID(), err
}

func (w *world) mustUndo(id string, force bool) string {
	w.Helper()
	undoID, err := w.undo(id, force)
	w.must(err)
	return undoID
}

func (w *world) entries() []Entry {
	w.Helper()
	headings, err := w.state.Headings()
	w.must(err)
	entries := make([]Entry, len(headings))
	for i, heading := range headings {
		entries[i], _ = w.state.Load(heading)
	}
	return entries
}

func (w *world) recover() []Recovery {
	w.Helper()
	recoveries, err := w.state.Recover(w.Context(), w.reach)
	w.must(err)
	return recoveries
}

// leftovers returns the journals, the stashes and the StashFolders.
func (w *world) leftovers() []string {
	var found []string
	for _, pattern := range []string{"state/fencegen/journals/*", "state/fencegen/stashes/*", "*/" + StashFolder} {
		matches, err := filepath.Glob(w.path(pattern))
		w.must(err)
		found = append(found, matches...)
	}
	return found
}

// wantNoLeftovers waits for removals that have gone to the background.
func (w *world) wantNoLeftovers() {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); len(w.leftovers()) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("left over: %q", w.leftovers())
		}
	}
}

// wantRefusal requires a refusal whose cause has the text.
func (w *world) wantRefusal(err error, text string) {
	w.Helper()
	refusal, ok := errors.AsType[*policy.Refusal](err)
	if !ok || !strings.Contains(refusal.Cause, text) {
		w.Errorf("got %v, want a refusal with %q", err, text)
	}
}

// The tree and the change of most tests have each kind of step, on each type of entry, in both roots.
var (
	oldTree = []string{
		"one/file=old", "one/gone=bye", "one/link->file", "one/tree/a=a", "one/tree/sub/b=bb", "one/tree/sub:555", "one/tree:555",
		"one/was-file=f", "one/was-folder/x=x", "one/locked/inner=old inner", "one/locked:555", "one/moved/m=m", "one/shut/s=old s",
		"two/file=old two", "two/gone/g=g",
	}
	everyStep = change{
		staged: []string{
			"one/file=new content", "one/file:755", "one/link->gone", "one/new/deep/n=n", "one/new/deep:000", "one/was-file/y=y",
			"one/was-folder=now a file", "one/locked/inner=new inner text", "one/locked:555", "one/shut/s=the new s", "two/file=the new two", "two/added=added",
		},
		steps: []string{
			"chmod one/shut 000", "put one/file", "remove one/gone", "put one/link", "remove one/tree", "put one/new", "put one/was-file", "put one/was-folder",
			"put one/locked/inner", "move one/moved one/was-file/moved", "put one/shut/s", "chmod two 750", "put two/file", "remove two/gone", "put two/added",
		},
	}
	newTree = []string{
		"one/file=new content", "one/file:755", "one/link->gone", "one/new/deep/n=n", "one/new/deep:000", "one/was-file/y=y", "one/was-file/moved/m=m",
		"one/was-folder=now a file", "one/locked/inner=new inner text", "one/locked:555", "one/shut/s=the new s", "one/shut:000",
		"two/file=the new two", "two/added=added", "two:750",
	}
)

func snapshotOf(t testing.TB, entries ...string) snapshot { return newWorld(t, entries...).snapshot() }
