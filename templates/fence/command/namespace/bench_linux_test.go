package namespace

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// BenchmarkTrue runs true in this sandbox and in bubblewrap by turns, with the
// same namespaces and binds. It reports the median time of each, and their ratio.
func BenchmarkTrue(b *testing.B) {
	needs(b, "bwrap")
	w := newWorld(b, "a", "a", "src/b", "b")
	w.spec.Program = "/usr/bin/true"
	w.spec.Args = []string{"true"}
	w.spec.Limits = Limits{Memory: 8 << 30, Disk: 10 << 30, Processes: 1024}
	arguments := bubblewrapArguments(w)
	var ours, theirs []time.Duration
	for b.Loop() {
		w.spec.Roots[0].Layers = newLayers(b, w.dir)
		ours = append(ours, timed(func() {
			s, err := Start(os.Stderr, os.Stderr, false)
			must(b, err)
			defer s.Close()
			outcome, err := s.Run(b.Context(), w.spec)
			if err != nil || outcome != (Outcome{}) {
				b.Fatal(outcome, err)
			}
		}))
		theirs = append(theirs, timed(func() { must(b, exec.Command("bwrap", arguments...).Run()) }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms/call")
	b.ReportMetric(median(theirs), "ms/bwrap")
	b.ReportMetric(median(ours)/median(theirs), "ratio")
}

// timed first pauses, so that the work is not slowed by the teardown of the last call's namespaces.
func timed(work func()) time.Duration {
	time.Sleep(10 * time.Millisecond)
	began := time.Now()
	work()
	return time.Since(began)
}

func median(times []time.Duration) (milliseconds float64) {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

func bubblewrapArguments(w *world) []string {
	arguments := []string{
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--die-with-parent", "--new-session",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", Temp, "--tmpfs", Home, "--bind", w.root, w.root, "--chdir", w.root,
	}
	var bound []string
	isCovered := func(path string) bool {
		return slices.ContainsFunc(append(bound, "/dev"), func(folder string) bool { return policy.Contains(folder, path) })
	}
	for _, path := range w.spec.Read {
		if !isCovered(path) {
			bound = append(bound, path)
			arguments = append(arguments, "--ro-bind", path, path)
		}
	}
	for _, link := range w.spec.Links {
		if !isCovered(link.Path) {
			bound = append(bound, link.Path)
			arguments = append(arguments, "--symlink", link.Target, link.Path)
		}
	}
	return append(arguments, w.spec.Program)
}
