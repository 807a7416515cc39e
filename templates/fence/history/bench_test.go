//go:build unix

package history

import (
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// BenchmarkWrite overwrites 4 KB through the guard, in a root without history and in one with it.
// Its "ratio" compares the calls, and must stay under 2. The entries are then pruned, as a server does
// once a minute at most. No call waits for that, but "ratio+pruning" counts it against the history.
func BenchmarkWrite(b *testing.B) {
	b.Run("one device", func(b *testing.B) { benchmarkWrite(b, newWorld(b)) })
	b.Run("state elsewhere", func(b *testing.B) {
		benchmarkWrite(b, worldAt(b, newFolder(b, ""), newFolder(b, ""), onOtherDevice(b)))
	})
}

func benchmarkWrite(b *testing.B, w *world) {
	// The sides take turns in runs of writes, or each sync of the plain side would flush the history's work.
	const writesPerRun = 50
	c := w.start()
	opened := w.openState()
	content := strings.Repeat("0123456789abcde\n", 256)
	run := func(call string) time.Duration {
		began := time.Now()
		for range writesPerRun {
			if result := c.request(call, nil); result.IsError {
				b.Fatal(result.Text)
			}
		}
		return time.Since(began)
	}
	var plain, kept time.Duration
	for b.Loop() {
		plain += run(writing("$plain/a", content))
		kept += run(writing("a", content))
	}
	began := time.Now()
	must(b, opened.Prune(b.Context(), &w.rules.Roots[0], began.Add(8*policy.Day)))
	pruning := time.Since(began)
	writes := float64(b.N * writesPerRun)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(plain.Microseconds())/writes, "µs/plain")
	b.ReportMetric(float64(kept.Microseconds())/writes, "µs/kept")
	b.ReportMetric(float64(pruning.Microseconds())/writes, "µs/pruned")
	b.ReportMetric(float64(kept)/float64(plain), "ratio")
	b.ReportMetric(float64(kept+pruning)/float64(plain), "ratio+pruning")
}
