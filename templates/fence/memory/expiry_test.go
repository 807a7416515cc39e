package memory_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestASweepKeepsWhatIsUsedWhileItRuns(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{ExpireAfter: policy.Day})
		c.do(create("/memories/viewed", ""), create("/memories/filled/old", ""), create("/memories/unused/old", ""))
		w.age()
		w.opened = func(store memory.Store, _ guard.Setup) memory.Store {
			return hookedStore{Store: store, beforeChange: sync.OnceFunc(func() {
				c.do(view("/memories/viewed"), create("/memories/filled/new", ""))
			})}
		}
		w.start("write", policy.Root{ExpireAfter: policy.Day})
		c.expectNames("filled/", "filled/new", "viewed")
	})
}

func TestALargeSweepLetsCallsInBetween(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		for i := range 40 {
			c.do(create(fmt.Sprintf("/memories/%d/a/f", i), ""))
		}
		w.age()
		turns := 0
		w.opened = func(store memory.Store, _ guard.Setup) memory.Store {
			return hookedStore{Store: store, beforeChange: func() { turns++ }}
		}
		w.start("write", policy.Root{ExpireAfter: policy.Day})
		c.expectNames()
		if turns < 2 {
			w.Errorf("120 entries were removed in %d turns", turns)
		}
	})
}
