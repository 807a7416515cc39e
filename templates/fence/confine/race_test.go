//go:build unix

package confine

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestSwappedLinksLeakAndChangeNothing(t *testing.T) {
	for name, swap := range map[string]struct{ entry, target, sent string }{
		"file to outside":   {"victim", "../outside/secret", "victim"},
		"file to denied":    {"victim", ".env", "victim"},
		"folder to outside": {"victim", "../outside", "victim/secret"},
		"folder to denied":  {"victim", "private", "victim/secret"},
	} {
		t.Run(name, func(t *testing.T) {
			bothPaths(t, func(w *world) {
				w.plant("work/" + swap.sent + "=harmless")
				before := w.snapshot()
				stop := w.keepSwapping(swap.entry, swap.target)
				var served, refused int
				for i := 0; i < 2000 || (served < 50 || refused < 50) && i < 200_000; i++ {
					text, err := w.read(swap.sent)
					switch {
					case text == canary:
						w.Error("a read leaked the canary")
					case err == nil:
						served++
					case strings.HasPrefix(err.Error(), "Refused"):
						refused++
					}
					// The writes also put the file back when a swap has lost it.
					if i%2 == 0 {
						_ = w.write(swap.sent, "harmless") // it may lose the race; where it lands is checked below
					}
				}
				stop()
				if served < 50 || refused < 50 {
					w.Errorf("the race did not run: %d served, %d refused", served, refused)
				}
				after := w.snapshot()
				for path := range after {
					if !strings.HasPrefix(path, "work/victim") && !strings.HasPrefix(path, "work/spare") && after[path] != before[path] {
						w.Errorf("%s changed to %q", path, after[path])
					}
				}
			})
		})
	}
}

// keepSwapping makes the entry a link and back again, as fast as it can.
func (w *world) keepSwapping(entry, target string) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	victim := filepath.Join(w.dir, "work", entry)
	spare := filepath.Join(w.dir, "work/spare")
	var swapper sync.WaitGroup
	swapper.Go(func() {
		// Any step may lose to a write that makes the entry anew; the next round mends that.
		for ctx.Err() == nil {
			_ = os.Rename(victim, spare)
			_ = os.Symlink(target, victim)
			_ = os.RemoveAll(victim)
			if os.Rename(spare, victim) != nil {
				_ = os.RemoveAll(spare)
			}
		}
	})
	return func() { cancel(); swapper.Wait() }
}
