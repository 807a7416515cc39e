//go:build unix

package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// furnish fills the roots with entries of every kind.
func (w *world) furnish() {
	w.plant("a=one\n", "script=#!/bin/sh\n", "link->a", "broken->nowhere", "empty/", "shut/",
		"tree/x=x", "tree/deep/y=y", "tree/deep/up->../x", "tree/none/", "tree/new\nline%41=odd",
		"large="+strings.Repeat("0123456789abcdef", 1<<16+1))
	w.chmod("script", 0o751|fs.ModeSetuid)
	w.chmod("tree/x", 0o400)
	w.chmod("tree/deep", 0o710)
	w.chmod("shut", 0o555)
	// Not every file system takes such a name.
	_ = os.WriteFile(filepath.Join(w.work, "tree", "caf\xe9"), nil, 0o600)
	must(w, os.MkdirAll(filepath.Join(w.plain, "folder"), 0o750))
	must(w, os.WriteFile(filepath.Join(w.plain, "folder", "p"), []byte("p"), 0o640))
}

var operations = map[string]string{
	"overwrite":            writing("a", "two"),
	"overwrite a script":   writing("script", "two"),
	"overwrite a large":    writing("large", "two"),
	"write through a link": writing("link", "two"),
	"create":               writing("b", "new"),
	"create with folders":  writing("empty/p/q/b", "new"),
	"append":               `append_file "path":"a","content":"more"`,
	"append to a new file": `append_file "path":"p/b","content":"more"`,
	"edit":                 `edit_file "path":"a","edits":[{"oldText":"one","newText":"two"}]`,
	"make folders":         `create_directory "path":"p/q/r"`,
	"copy a file":          `copy_file "source":"a","destination":"p/b"`,
	"copy a tree":          `copy_file "source":"tree","destination":"p/tree"`,
	"copy in":              `copy_file "source":"$plain/folder","destination":"folder"`,
	"move a file":          `move_file "source":"a","destination":"p/b"`,
	"move a link":          `move_file "source":"link","destination":"b"`,
	"move a tree":          `move_file "source":"tree","destination":"empty/p/tree"`,
	"move a file out":      `move_file "source":"script","destination":"$plain/p/b"`,
	"move a tree out":      `move_file "source":"tree","destination":"$plain/p/tree"`,
	"move a tree in":       `move_file "source":"$plain/folder","destination":"p/folder"`,
	"delete a file":        `delete_file "path":"script"`,
	"delete a link":        `delete_file "path":"link"`,
	"delete a broken link": `delete_file "path":"broken"`,
	"delete a folder":      `delete_file "path":"empty"`,
	"delete a shut folder": `delete_file "path":"shut"`,
	"delete a tree":        `delete_file "path":"tree","recursive":true`,
}

func TestEachOperationIsUndoneExactly(t *testing.T) {
	for name, call := range operations {
		t.Run(name, func(t *testing.T) {
			inEachLayout(t, func(w *world) {
				w.furnish()
				c := w.start()
				before := w.snapshot()
				id := c.do(call)
				after := w.snapshot()
				if maps.Equal(before, after) || len(w.ids()) != 1 {
					w.Fatalf("the call changed nothing, or is not one entry:\n%s", w.history())
				}
				undo := c.do(undoing(id))
				w.expectSnapshot("after the undo", before)
				w.undo(undo)
				w.expectSnapshot("after the undo of the undo", after)
				w.undo(lastID)
				w.expectSnapshot("after the third undo", before)
			})
		})
	}
}

func TestRandomCallsAreUndoneInReverse(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inEachLayout(t, func(w *world) {
				w.plant("a/a=1", "a/b->../b", "b/c/a=2", "c=3")
				c := w.start()
				random := rand.New(rand.NewPCG(seed, 0))
				var ids []string
				var befores []snapshot
				for range 80 {
					before := w.snapshot()
					call := randomCall(random)
					c.call(call)
					listed := w.ids()
					switch changed := !maps.Equal(before, w.snapshot()); {
					case changed && len(listed) == len(ids)+1:
						ids = append(ids, listed[0])
						befores = append(befores, before)
					case changed || len(listed) != len(ids):
						w.Fatalf("%s: changed is %t, and the history has %d entries after %d", call, changed, len(listed), len(ids))
					}
				}
				if len(ids) < 15 {
					w.Fatalf("only %d calls changed anything", len(ids))
				}
				for i, id := range slices.Backward(ids) {
					c.do(undoing(id))
					w.expectSnapshot(fmt.Sprint("after the undo of change ", i), befores[i])
				}
			})
		})
	}
}

// randomCall returns a call on a few names, so that calls meet each other's work. It changes "plain" only by a move.
func randomCall(random *rand.Rand) string {
	path := func() string {
		names := make([]string, 1+random.IntN(3))
		for i := range names {
			names[i] = string(rune('a' + random.IntN(3)))
		}
		return strings.Join(names, "/")
	}
	from := path()
	to := path()
	calls := []string{
		writing(from, fmt.Sprint("x", random.Int())),
		fmt.Sprintf(`append_file "path":%q,"content":"x"`, from),
		fmt.Sprintf(`edit_file "path":%q,"edits":[{"oldText":"x","newText":"yx","replaceAll":true}]`, from),
		fmt.Sprintf(`create_directory "path":%q`, from),
		fmt.Sprintf(`copy_file "source":%q,"destination":%q`, from, to),
		fmt.Sprintf(`move_file "source":%q,"destination":%q`, from, to),
		fmt.Sprintf(`move_file "source":%q,"destination":"$plain/%s"`, from, to),
		fmt.Sprintf(`move_file "source":"$plain/%s","destination":%q`, from, to),
		fmt.Sprintf(`delete_file "path":%q,"recursive":true`, from),
	}
	return calls[random.IntN(len(calls))]
}

func TestACallThatChangesNothingLeavesNothing(t *testing.T) {
	inEachLayout(t, func(w *world) {
		w.furnish()
		c := w.start()
		before := w.snapshot()
		c.call(`create_directory "path":"tree"`)
		c.call(`edit_file "path":"a","dryRun":true,"edits":[{"oldText":"one","newText":"two"}]`)
		c.call(`delete_file "path":"tree"`)
		// These make two folders, and take them back.
		expect(w, c.call(writing("p/q/"+strings.Repeat("n", 300), "")), "Error: ")
		expect(w, c.call(`move_file "source":"a","destination":"p/q/`+strings.Repeat("n", 300)+`"`), "Error: ")
		w.expectSnapshot("afterwards", before)
		expect(w, c.call(writing("$plain/b", "")), "Successfully")
		expect(w, w.history(), "The history is empty.")
		w.expectNothingKept()
	})
}

func (w *world) expectNothingKept() {
	w.Helper()
	for _, pattern := range []string{w.stateHome + "/fencegen/stashes/*", w.stateHome + "/fencegen/entries/*/*", w.work + "/.fencegen-tmp-state"} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			w.Errorf("%q is left", found)
		}
	}
}

// below returns the handle of a path in a folder.
func below(t testing.TB, folder confine.Writable, name string) confine.Writable {
	file, err := folder.Below(name)
	if err != nil {
		t.Error(err)
	}
	return file
}

func TestAllThatAHandlerDoesIsOneEntry(t *testing.T) {
	endings := map[string]func() error{
		"Successfully": func() error { return nil },
		"Error: gave":  func() error { return errors.New("gave up") },
		"Error: the":   func() error { panic("as asked") },
	}
	for reply, end := range endings {
		t.Run(reply, func(t *testing.T) {
			inEachLayout(t, func(w *world) {
				w.furnish()
				w.handle = func(ctx context.Context, top confine.Writable) error {
					var group sync.WaitGroup
					for i := range 8 {
						group.Go(func() {
							own := below(w, top, fmt.Sprint("new/deep/", i))
							err := errors.Join(
								below(w, top, "a").Append(ctx, []byte{byte('0' + i)}),
								own.Write(ctx, []byte("first")),
								own.Write(ctx, []byte("second")),
							)
							if err != nil {
								w.Error(err)
							}
							// This fails, and takes its folder back from between the others' changes.
							_ = below(w, top, fmt.Sprint("failed", i, "/", strings.Repeat("n", 300))).Write(ctx, nil)
						})
					}
					group.Wait()
					err := errors.Join(
						below(w, top, "tree/deep/y").Write(ctx, []byte("doomed")),
						below(w, top, "tree").Remove(ctx, true),
						below(w, top, "tree").Write(ctx, []byte("a file now")),
					)
					if err != nil {
						w.Error(err)
					}
					return end()
				}
				before := w.snapshot()
				expect(w, w.start().call(`custom "path":"."`), reply)
				after := w.snapshot()
				if len(w.ids()) != 1 {
					w.Fatalf("the history is:\n%s", w.history())
				}
				w.undo(lastID)
				w.expectSnapshot("after the undo", before)
				w.undo(lastID)
				w.expectSnapshot("after the undo of the undo", after)
			})
		})
	}
}

func TestAHandleChangesNothingAfterItsCall(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	var kept confine.Writable
	w.handle = func(_ context.Context, path confine.Writable) error {
		kept = path
		return nil
	}
	w.start().call(`custom "path":"."`)
	before := w.snapshot()
	for _, name := range []string{"a", "b"} {
		expect(t, fmt.Sprint(below(t, kept, name).Write(t.Context(), nil)), "", "has ended")
	}
	w.expectSnapshot("afterwards", before)
}

func TestAChangeThatCannotBeKeptIsNotMade(t *testing.T) {
	for _, broken := range []string{"entries", "stashes"} {
		t.Run(broken, func(t *testing.T) {
			w := newWorld(t)
			w.furnish()
			c := w.start()
			folder := filepath.Join(w.stateHome, "fencegen", broken)
			must(t, os.Remove(folder))
			must(t, os.WriteFile(folder, nil, 0o600))
			before := w.snapshot()
			for name, call := range operations {
				keepsContent := strings.HasPrefix(name, "overwrite") || strings.HasPrefix(name, "delete")
				if broken == "entries" || keepsContent {
					reply := c.call(call)
					expect(t, reply, "Error: ", "the history could not keep the change")
					expectWithout(t, reply, w.stateHome)
					w.expectSnapshot(name, before)
				}
			}
		})
	}
}

func TestAWriteThroughAnotherLinkDoesNotChangeWhatIsKept(t *testing.T) {
	for _, call := range []string{writing("tree/f", "new"), `delete_file "path":"tree/f"`, `delete_file "path":"tree","recursive":true`} {
		inEachLayout(t, func(w *world) {
			w.plant("tree/f=old")
			w.chmod("tree/f", 0o750|fs.ModeSetuid)
			before := w.snapshot()
			other := filepath.Join(w.work, "other")
			must(w, os.Link(filepath.Join(w.work, "tree/f"), other))
			id := w.start().do(call)
			must(w, os.WriteFile(other, []byte("written in place"), 0))
			must(w, os.Remove(other))
			w.undo(id)
			w.expectSnapshot(call, before)
		})
	}
}

func TestADeletedTreeKeepsItsOwnHardLinksAndItsFIFOs(t *testing.T) {
	inEachLayout(t, func(w *world) {
		w.plant("tree/f=old")
		must(w, os.Link(filepath.Join(w.work, "tree/f"), filepath.Join(w.work, "tree/g")))
		must(w, syscall.Mkfifo(filepath.Join(w.work, "tree/fifo"), 0o600))
		before := w.snapshot()
		w.undo(w.start().do(`delete_file "path":"tree","recursive":true`))
		w.expectSnapshot("after the undo", before)
		must(w, os.WriteFile(filepath.Join(w.work, "tree/f"), []byte("shared"), 0))
		expect(w, w.content("tree/g"), "shared")
	})
}

func TestAReadOnlyTreeIsMovedToAnotherDeviceAndBack(t *testing.T) {
	w := worldAt(t, newFolder(t, ""), onOtherDevice(t), newFolder(t, ""))
	w.plant("tree/deep/a=one")
	w.chmod("tree/deep", 0o555)
	w.chmod("tree", 0o555)
	before := w.snapshot()
	w.undo(w.start().do(`move_file "source":"tree","destination":"$plain/tree"`))
	w.expectSnapshot("after the undo", before)
}

func TestEachUserOfARootHasTheirOwnChanges(t *testing.T) {
	inEachLayout(t, func(w *world) {
		w.rules.Roots[0].PerUser = true
		w.rules.Roots[0].Mount = "/own"
		ann := w.start().as("ann")
		bob := ann.as("bob")
		ann.do(writing("/own/p/a", "ann"))
		bob.do(writing("/own/p/a", "bob"))
		before := w.snapshot()
		anns := ann.do(`delete_file "path":"/own/p","recursive":true`)
		bobs := bob.do(writing("/own/p/a", "again"))
		expect(w, w.history(), "", filepath.Join(w.work, ann.caller.User(), "p"))
		expectWithout(w, ann.call("list_changes"), ann.caller.User(), bobs)
		ann.do(undoing(anns))
		w.undo(bobs)
		w.expectSnapshot("after both undos", before)
	})
}

func TestTheInnermostRootDecides(t *testing.T) {
	w := newWorld(t)
	w.plant("inner/")
	w.rules.Roots[1] = policy.Root{Name: "plain", Path: filepath.Join(w.work, "inner")}
	expect(t, w.start().call(writing("inner/a", "")), "Successfully")
	expect(t, w.history(), "The history is empty.")
}
