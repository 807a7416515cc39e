package named

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/namespace"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// trueWorld has a tool that runs true, and writes a root that has many patterns.
func trueWorld(b *testing.B) *world {
	w := newWorld(b)
	for i := range 25 {
		root := &w.policy.Roots[0]
		root.Deny = append(root.Deny, fmt.Sprintf("name%d", i), fmt.Sprintf("*.ext%d", i))
		root.Protect = append(root.Protect, fmt.Sprintf(".rc%d", i), fmt.Sprintf("**/.tool%d/settings.json", i))
	}
	w.rules.Builtin = ""
	*w.exec = policy.Exec{Program: "true", Dir: "work", Writes: []string{"work"}, Sandbox: w.exec.Sandbox}
	return w
}

// bubblewrapArgs give true the same namespaces and system files. Nothing is hidden or staged.
func bubblewrapArgs(root string) []string {
	args := []string{"--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", namespace.Home}
	for _, path := range policy.SystemPaths(false) {
		if !policy.Contains("/dev", path) {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	return append(args, "--bind", root, root, "--chdir", root, "true")
}

// BenchmarkTrue times whole calls of true in turn: under bubblewrap, in a small root, and in a root
// of 20,000 files in 2,500 folders, which is the shape of a node_modules. It also times find
// on that root, which shows what listing it costs on the machine. It reports the medians.
func BenchmarkTrue(b *testing.B) {
	bubblewrap := need(b, "bwrap")
	find := need(b, "find")
	small := trueWorld(b)
	large := trueWorld(b)
	for i := range 20_000 {
		large.write(fmt.Sprintf("work/modules/package%d/lib%d/file%d.js", i/40, i/10%4, i), "")
	}
	callOf := func(tool *guard.Tool) func() {
		return func() {
			expect(b, tool.Call(b.Context(), guard.Request{Arguments: []byte("{}")}), "Exit status 0.")
		}
	}
	runs := []func(){
		func() { must(b, exec.Command(bubblewrap, bubblewrapArgs(small.work)...).Run()) },
		callOf(small.tool()),
		callOf(large.tool()),
		func() { must(b, exec.Command(find, large.work, "-name", ".env").Run()) },
	}
	times := make([][]time.Duration, len(runs))
	for b.Loop() {
		for i, run := range runs {
			// The kernel takes a namespace apart after its last process has gone, which must not slow the next run.
			time.Sleep(30 * time.Millisecond)
			start := time.Now()
			run()
			times[i] = append(times[i], time.Since(start))
		}
	}
	median := func(i int) float64 {
		slices.Sort(times[i])
		return times[i][len(times[i])/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0), "bubblewrap-ms")
	b.ReportMetric(median(1), "small-ms")
	b.ReportMetric(median(1)/median(0), "small/bubblewrap")
	b.ReportMetric(median(2)-median(1), "large-extra-ms")
	b.ReportMetric((median(2)-median(1))/median(3), "large-extra/find")
}
