//go:build unix

package history

import (
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// BenchmarkWrite overwrites 4 KB through the guard, in turn in a root without history and in one with it.
// Its "ratio" must stay under 2. Each entry is also pruned, and that time counts against the history,
// although a server prunes in the background.
func BenchmarkWrite(b *testing.B) {
	const entriesPerPruning = 200
	w := newWorld(b)
	c := w.start()
	config := w.started("write")
	opened, err := openState(config, reachOfAll(w.rules, config.Roots, config.Grant))
	must(b, err)
	content := strings.Repeat("0123456789abcde\n", 256)
	timed := func(call string) time.Duration {
		began := time.Now()
		if result := c.request(call, nil); result.IsError {
			b.Fatal(result.Text)
		}
		return time.Since(began)
	}
	prune := func() time.Duration {
		began := time.Now()
		must(b, opened.Prune(b.Context(), &w.rules.Roots[0], began.Add(8*policy.Day)))
		return time.Since(began)
	}
	plainCall := writing("$plain/a", content)
	keptCall := writing("a", content)
	var plain, kept, pruning time.Duration
	for i := 1; b.Loop(); i++ {
		plain += timed(plainCall)
		kept += timed(keptCall)
		if i%entriesPerPruning == 0 {
			pruning += prune()
		}
	}
	pruning += prune()
	b.ReportMetric(float64(plain.Microseconds())/float64(b.N), "µs/plain")
	b.ReportMetric(float64(kept.Microseconds())/float64(b.N), "µs/kept")
	b.ReportMetric(float64(pruning.Microseconds())/float64(b.N), "µs/pruned")
	b.ReportMetric(float64(kept+pruning)/float64(plain), "ratio")
}
