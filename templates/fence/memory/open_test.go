package memory_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The store keeps its other settings, so an opener that went by those would accept it.
func TestNoOpenerTakesAStoreOfAnUnknownKind(t *testing.T) {
	onStores(t, func(w *world) {
		w.storeKind = "tape"
		_, err := w.tryStart("write", policy.Root{})
		if err == nil || !strings.Contains(err.Error(), "root") {
			w.Errorf("got %v, want an error about the root", err)
		}
		made, err := os.ReadDir(w.dir)
		w.must(err)
		if len(made) > 0 {
			w.Errorf("made %v", made)
		}
	})
}
