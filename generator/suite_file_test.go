package generator

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/dsl"
)

func renderSuite(t testing.TB, build *dsl.Build) []byte {
	t.Helper()
	r := &renderer{files: Files{}, Runtime: "example.com/server/internal/fence"}
	if err := r.suite("suite_test.go", build); err != nil {
		t.Fatal(err)
	}
	return r.files["suite_test.go"]
}

// widePolicy has file tools that all reach every root. Each root has the presets and a pattern of its own.
func widePolicy(tools, roots int) string {
	builtins := []string{
		"read_text_file", "write_file", "list_directory", "edit_file", "move_file",
		"search_text", "delete_file", "get_file_info", "create_directory", "directory_tree",
	}
	var text strings.Builder
	var references []string
	for i := range roots {
		references = append(references, fmt.Sprintf("root.r%d", i))
		fmt.Fprintf(&text, "root \"r%d\" {\npath = \"/srv/r%[1]d\"\n", i)
		fmt.Fprintf(&text, "deny = concat(preset.secrets, [\"*.r%d\"])\nprotect = preset.startup_files\n}\n", i)
	}
	fmt.Fprintf(&text, "server \"wide\" {}\nmode \"readonly\" {}\nmode \"write\" { write = %s }\n", hclList(references...))
	for i := range tools {
		fmt.Fprintf(&text, "tool \"t%d\" { builtin = %q }\n", i, builtins[i%len(builtins)])
	}
	return text.String()
}

func TestSuiteFileIsSmall(t *testing.T) {
	t.Parallel()
	if size := len(renderSuite(t, parseBuild(t, widePolicy(10, 10)))); size >= 60_000 {
		t.Errorf("ten tools on ten roots give %d bytes", size)
	}
	small := len(renderSuite(t, parseBuild(t, widePolicy(50, 10))))
	if large := len(renderSuite(t, parseBuild(t, widePolicy(500, 100)))); large > 10*small {
		t.Errorf("ten times the tools and roots give %d bytes, up from %d", large, small)
	}
	config, err := dsl.Load("../examples/file-tools")
	if err != nil {
		t.Fatal(err)
	}
	if lines := bytes.Count(renderSuite(t, config.Builds[0]), []byte("\n")); lines >= 350 {
		t.Errorf("examples/file-tools gives %d lines", lines)
	}
}

func TestSuitesOfANewToolAndANewPatternMerge(t *testing.T) {
	t.Parallel()
	const tool = `
tool "count" {
  description = "Count lines."
  param "file" { type = path }
  exec { argv = ["wc", param.file] }
}`
	for name, rules := range map[string]struct{ before, after string }{
		"first deny":    {after: `deny = ["*.key"]`},
		"first protect": {after: `protect = ["*.key"]`},
		"another":       {before: `deny = ["a"]`, after: `deny = ["a", "a-much-longer-name"]`},
	} {
		suiteOf := func(rules, more string) string {
			text := strings.Replace(readAndWrite, `{ path = "/srv/work" }`, "{\npath = \"/srv/work\"\n"+rules+"\n}", 1)
			return string(renderSuite(t, parseBuild(t, text+more)))
		}
		merged := mergeInGit(t, suiteOf(rules.before, ""), suiteOf(rules.before, tool), suiteOf(rules.after, ""))
		if merged != suiteOf(rules.after, tool) {
			t.Errorf("%s: the merge is not the suite of both changes:\n%s", name, merged)
		}
	}
}

// BenchmarkRenderSuite reports how much longer ten times the tools and ten times the roots take.
func BenchmarkRenderSuite(b *testing.B) {
	builds := []*dsl.Build{parseBuild(b, widePolicy(50, 10)), parseBuild(b, widePolicy(500, 100))}
	var took [2]time.Duration
	for b.Loop() {
		for i, build := range builds {
			start := time.Now()
			renderSuite(b, build)
			took[i] += time.Since(start)
		}
	}
	b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "large/small")
}

// BenchmarkRunSuite reports how much longer the suite of ten tools takes on ten roots than on one.
func BenchmarkRunSuite(b *testing.B) {
	binaries := []string{compileSuite(b, widePolicy(10, 1)), compileSuite(b, widePolicy(10, 10))}
	var took, used [2]time.Duration
	for b.Loop() {
		for i, binary := range binaries {
			start := time.Now()
			run := exec.CommandContext(b.Context(), binary)
			if printed, err := run.CombinedOutput(); err != nil {
				b.Fatalf("%v:\n%s", err, printed)
			}
			took[i] += time.Since(start)
			used[i] += run.ProcessState.UserTime() + run.ProcessState.SystemTime()
		}
	}
	b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "ten/one")
	b.ReportMetric(used[1].Seconds()/used[0].Seconds(), "cpu-ten/one")
	b.ReportMetric(used[0].Seconds()/float64(b.N), "cpu-s/one")
}

func compileSuite(b *testing.B, text string) string {
	b.Helper()
	config := parsePolicy(b, text)
	plan, err := NewPlan(config, b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	if err := plan.Apply(); err != nil {
		b.Fatal(err)
	}
	binary := filepath.Join(plan.Dir, "suite.exe")
	compile := plan.goCommand(b.Context(), "test", "-trimpath", "-c", "-o", binary, "./"+commandFolder(config.Builds[0]))
	if printed, err := compile.CombinedOutput(); err != nil {
		b.Fatalf("%v:\n%s", err, printed)
	}
	return binary
}
