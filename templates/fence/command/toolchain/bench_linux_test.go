package toolchain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// BenchmarkSecondGoTest times go test in turn in a named sandbox and outside it, once both have run it before. A call in
// the sandbox is timed whole, with the guard, the scan and the overlay. It reports the medians, and their ratio.
func BenchmarkSecondGoTest(b *testing.B) {
	for _, module := range []struct {
		name, packages string
		write          func(*world)
	}{
		// These have quick tests. Slow ones would hide the cost of the sandbox.
		{name: "fencegen", packages: "./dsl/markdown ./dsl/sample ./templates/fence/plaintext", write: (*world).copyThisModule},
		{name: "tiny", packages: "./...", write: (*world).writeTinyModule},
	} {
		b.Run(module.name, func(b *testing.B) {
			w := goTestWorld(b)
			module.write(w)
			// Go caches no test that reads a file which was written in the last two seconds.
			time.Sleep(2 * time.Second)
			tool := w.start()[0]
			b.Run("count=1", func(b *testing.B) { compareGoTest(b, w, tool, "go test -count=1 "+module.packages, false) })
			b.Run("cached", func(b *testing.B) { compareGoTest(b, w, tool, "go test "+module.packages, true) })
		})
	}
}

// goTestWorld has the toolchains of the coding template, and a root with history and about as many patterns as the presets have.
func goTestWorld(b *testing.B) *world {
	w := newWorld(b, "go", "node", "python")
	w.env["PATH"] = filepath.Dir(need(b, "go")) + ":" + w.env["PATH"]
	for _, name := range []string{"GOMODCACHE", "GOCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		must(b, err)
		w.env[name] = strings.TrimSpace(string(value))
	}
	root := &w.policy.Roots[0]
	root.History = &policy.History{Keep: time.Hour, MaxSize: policy.GiB}
	for i := range 25 {
		root.Deny = append(root.Deny, fmt.Sprintf("name%d", i), fmt.Sprintf("*.ext%d", i))
		root.Protect = append(root.Protect, fmt.Sprintf(".rc%d", i), fmt.Sprintf("**/.tool%d/settings.json", i))
	}
	w.write("work/.env", secret)
	return w
}

func (w *world) copyThisModule() {
	top, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	must(w.t, err)
	for _, name := range []string{"cmd", "docs", "dsl", "examples", "generator", "templates"} {
		must(w.t, os.CopyFS(filepath.Join(w.work, name), os.DirFS(filepath.Join(strings.TrimSpace(string(top)), name))))
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(top)), name))
		must(w.t, err)
		w.write("work/"+name, string(content))
	}
}

// writeTinyModule writes the worst case: one package, with one test that reads one file.
func (w *world) writeTinyModule() {
	w.write("work/go.mod", "module tiny\n\ngo 1.21\n")
	w.write("work/testdata/input", "input")
	w.write("work/tiny_test.go", `package tiny

import (
	"os"
	"testing"
)

func TestRead(t *testing.T) {
	if _, err := os.ReadFile("testdata/input"); err != nil {
		t.Fatal(err)
	}
}
`)
}

func compareGoTest(b *testing.B, w *world, tool *guard.Tool, line string, isCached bool) {
	runs := []func() string{
		func() string { return w.outside(line) },
		func() string {
			reply := w.call(tool, guard.Caller{}, line)
			if !strings.HasPrefix(reply, "Exit status 0.") {
				b.Fatal(reply)
			}
			return reply
		},
	}
	for _, first := range runs {
		first()
	}
	times := make([][]time.Duration, len(runs))
	for b.Loop() {
		for i, run := range runs {
			// The kernel takes a namespace apart after its last process has gone, which must not slow the next run.
			time.Sleep(30 * time.Millisecond)
			start := time.Now()
			output := run()
			times[i] = append(times[i], time.Since(start))
			if isCached && strings.Count(output, "(cached)") != strings.Count(output, "ok  ") {
				b.Fatalf("some result is not from the cache:\n%s", output)
			}
		}
	}
	median := func(i int) float64 {
		slices.Sort(times[i])
		return times[i][len(times[i])/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0), "outside-ms")
	b.ReportMetric(median(1), "sandbox-ms")
	b.ReportMetric(median(1)/median(0), "sandbox/outside")
}
