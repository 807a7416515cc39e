//go:build unix

package confine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (w *world) walk(ctx context.Context, options WalkOptions) (paths []string, err error) {
	for node, err := range w.reach.Folders()[0].Walk(ctx, options) {
		if err != nil {
			return paths, err
		}
		paths = append(paths, node.Path())
	}
	return paths, nil
}

func TestWalkIsOrderedAndHidesWhatIsDenied(t *testing.T) {
	bothPaths(t, func(w *world) {
		want := []string{"config.yaml"}
		for i := range 200 {
			folder := fmt.Sprintf("d%03d", i)
			w.plant("work/"+folder+"/sub/f=", "work/"+folder+"/.env=", "work/"+folder+"/up->..")
			want = append(want, folder, folder+"/sub", folder+"/sub/f", folder+"/up")
		}
		if got, err := w.walk(w.Context(), WalkOptions{}); err != nil || !slices.Equal(got, want) {
			w.Errorf("got %v, %v", got, err)
		}
		if got, _ := w.walk(w.Context(), WalkOptions{Depth: 1}); len(got) != 201 {
			w.Errorf("depth 1 has %d entries", len(got))
		}
		ctx, cancel := context.WithCancel(w.Context())
		got, err := w.walk(ctx, WalkOptions{Progress: func(int) { cancel() }})
		if !errors.Is(err, context.Canceled) || len(got) > 10 {
			w.Errorf("cancelled: %d entries, %v", len(got), err)
		}
	})
}

func TestOneLargeFolderReportsProgressAndStops(t *testing.T) {
	bothPaths(t, func(w *world) {
		for i := range 2 * checkEvery {
			w.plant(fmt.Sprintf("work/f%03d=", i))
		}
		w.must(os.Mkdir(filepath.Join(w.dir, "work/empty"), 0o755))
		for _, skip := range []bool{false, true} {
			last := 0
			_, err := w.walk(w.Context(), WalkOptions{Skip: func(Node) bool { return skip }, Progress: func(visited int) {
				if visited <= last {
					w.Errorf("progress went from %d to %d", last, visited)
				}
				last = visited
			}})
			if err != nil || last != 2*checkEvery+2 {
				w.Errorf("with skip %t, progress ended at %d: %v", skip, last, err)
			}
		}
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		seen := 0
		var ended error
		for _, err := range w.reach.Folders()[0].Walk(ctx, WalkOptions{}) {
			ended = err
			seen++
			if seen == 10 {
				cancel()
			}
		}
		if seen > checkEvery+1 || !errors.Is(ended, context.Canceled) {
			w.Errorf("a cancelled walk went on to %d entries: %v", seen, ended)
		}
	})
}

func TestAPanicWhileReadingAheadReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	bothPaths(t, func(w *world) {
		w.plant("work/later/bad=")
		read := make(chan struct{})
		defer func() {
			if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "in Skip") || !strings.Contains(cause, "readAhead") {
				w.Errorf("recovered %s", cause)
			}
		}()
		_, _ = w.walk(w.Context(), WalkOptions{
			// This holds the caller back, so that a reader gets to the folder first.
			Progress: func(int) { <-read },
			Skip: func(node Node) bool {
				if node.Name == "bad" {
					close(read)
					panic("in Skip")
				}
				return false
			},
		})
	})
}

func TestATreeThatIsTooDeepIsCutOffAndKept(t *testing.T) {
	for name, deepest := range map[string]int{"d": policy.MaxDepth - 1, strings.Repeat("d", 99): policy.MaxPathLength / 100} {
		bothPaths(t, func(w *world) {
			root, err := os.OpenRoot(w.dir)
			w.must(err)
			defer root.Close()
			w.must(root.MkdirAll("work/"+strings.Repeat(name+"/", deepest+20), 0o755))
			var last Node
			w.must(w.with(name, policy.Read, func(f Writable) (err error) {
				for last, err = range f.Walk(w.Context(), WalkOptions{}) {
					w.must(err)
				}
				return nil
			}))
			if !last.Unreadable || last.Depth() != deepest {
				w.Errorf("the walk ends at depth %d, unreadable: %t", last.Depth(), last.Unreadable)
			}
			if w.remove(name) == nil || w.move(name, "moved") == nil || w.copy(name, "copied") == nil {
				w.Error("a tree that cannot be checked was changed")
			}
		})
	}
}

func TestTheDeepestFolderIsListedOnlyWhileEmpty(t *testing.T) {
	bothPaths(t, func(w *world) {
		below := strings.Repeat("/d", policy.MaxDepth-1)
		w.plant("work/link->full", "work/full"+below+"/file="+canary)
		w.must(os.MkdirAll(w.dir+"/work/empty"+below, 0o755))
		for top, want := range map[string]error{"empty": nil, "full": errTooDeep, "link": errTooDeep} {
			if err := w.with(top+below, policy.Read, func(f Writable) error { _, err := f.List(w.Context()); return err }); !errors.Is(err, want) {
				w.Errorf("%s: got %v, want %v", top, err, want)
			}
		}
		if err := w.move("empty", "a/b"); !strings.Contains(fmt.Sprint(err), "folders deep") {
			w.Errorf("a move past the limit gave %v", err)
		}
		w.must(w.remove("empty"))
	})
}

func TestAWalkEndsWhileItFiltersAFolder(t *testing.T) {
	bothPaths(t, func(w *world) {
		w.plant("work/a=", "work/b=", "work/c=")
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		filtered := 0
		_, err := w.walk(ctx, WalkOptions{Skip: func(Node) bool {
			filtered++
			cancel()
			return true
		}})
		if filtered != 1 || !errors.Is(err, context.Canceled) {
			w.Errorf("%d entries were filtered, and the error is %v", filtered, err)
		}
	})
}

func TestSortingAFolderEndsWithItsContext(t *testing.T) {
	entries := make([]Entry, 10*checkEvery)
	for i := range entries {
		entries[i].Name = fmt.Sprint(i * 7919 % len(entries))
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := sortByName(ctx, entries)
	sorted := slices.IsSortedFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	if sorted || !errors.Is(err, context.Canceled) {
		t.Errorf("sorted is %t, and the error is %v", sorted, err)
	}
}
