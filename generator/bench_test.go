package generator

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// largePolicy returns a policy in which every tool reaches every root: by default, or through a local.
func largePolicy(tools, roots int) string {
	var text strings.Builder
	var references []string
	text.WriteString("server \"large\" {}\n")
	for i := range roots {
		references = append(references, fmt.Sprintf("root.r%d", i))
		fmt.Fprintf(&text, `root "r%[1]d" {
  path    = "/srv/r%[1]d"
  deny    = concat(preset.secrets, ["private%[1]d/"])
  protect = preset.startup_files
}
`, i)
	}
	fmt.Fprintf(&text, `locals { all = [%s] }
mode "readonly" { exec = "on" }
mode "write" {
  write = local.all
  exec  = "on"
}
`, strings.Join(references, ", "))

	bodies := []string{
		`builtin = "read_text_file"`,
		`builtin = "write_file"`,
		"builtin = \"move_file\"\nroots = local.all",
		"description = \"List.\"\nparam \"folder\" { type = path }\nexec { argv = [\"ls\", param.folder] }",
		"description = \"Count.\"\nparam \"file\" { type = path }\nhandler {}\nannotations { read_only = true }",
	}
	for i := range tools {
		fmt.Fprintf(&text, "tool \"t%d\" {\n%s\n}\n", i, bodies[i%len(bodies)])
	}
	return text.String()
}

// planPolicy does all that generate does before it writes, and returns the size of the files that depend on the policy.
func planPolicy(t testing.TB, text string) int {
	t.Helper()
	plan, err := NewPlan(parsePolicy(t, text), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	size := 0
	for _, change := range plan.Changes {
		if dependsOnPolicy(change.Path) {
			size += len(change.content)
		}
	}
	return size
}

// BenchmarkGenerateGrowth compares 500 tools on 100 roots with a fifth of each.
// A ratio of 5 is linear, and one of 25 is tools times roots.
// What one tool on one root costs is taken off both, so that it cannot hide any growth.
func BenchmarkGenerateGrowth(b *testing.B) {
	type sample struct {
		policy string
		time   time.Duration
		size   int
	}
	least := &sample{policy: largePolicy(1, 1)}
	small := &sample{policy: largePolicy(100, 20)}
	large := &sample{policy: largePolicy(500, 100)}
	for b.Loop() {
		for _, s := range []*sample{least, small, large} {
			start := time.Now()
			s.size = planPolicy(b, s.policy)
			s.time += time.Since(start)
		}
	}
	b.ReportMetric(float64(large.time-least.time)/float64(small.time-least.time), "time-ratio")
	b.ReportMetric(float64(large.size-least.size)/float64(small.size-least.size), "size-ratio")
	b.ReportMetric(large.time.Seconds()/float64(b.N), "s/large")
}
