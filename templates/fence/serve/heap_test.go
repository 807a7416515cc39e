package serve

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func readMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func TestTheBallastStartsNoCollectionAndLeavesGOGCAsItWas(t *testing.T) {
	// Only a new process has not collected yet.
	if os.Getenv("FENCEGEN_TEST_NEW_HEAP") == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		child.Env = append(os.Environ(), "FENCEGEN_TEST_NEW_HEAP=1", "GOGC=150")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	out := newPacedOutput(io.Discard)
	out.idle.Stop()
	// A collection that had started would end in this time.
	time.Sleep(200 * time.Millisecond)
	if count := readMetric("/gc/cycles/total:gc-cycles"); count != 0 {
		t.Errorf("%d collections", count)
	}
	runtime.GC()
	for readMetric("/gc/gogc:percent") != 150 {
		time.Sleep(time.Millisecond)
	}
	runtime.KeepAlive(out)
}
