package dsl

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i, i+1)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	local := func(expression string) string { return "locals { a = " + expression + " }" }
	for name, tt := range map[string]struct{ text, want string }{
		"size":         {"#" + strings.Repeat("x", int(MaxSize)), "larger than 1MiB"},
		"nesting":      {local(strings.Repeat("[", 100_000)), "too complex"},
		"templates":    {local(strings.Repeat(`"${`, 100_000)), "too complex"},
		"operators":    {local(strings.Repeat("!", 100_000) + "true"), "too complex"},
		"environments": {repeated(65, `environment "e%d-%d" {}`), "Too many environments"},
		"roots":        {repeated(101, `root "r%d" { path = "/%d" }`), "Too many roots"},
		"doubling":     {"locals {\nv0 = \"xx\"\n" + repeated(60, `v%[2]d = "${local.v%[1]d}${local.v%[1]d}"`) + "}", "too large"},
		"lists":        {"locals {\nv0 = [1]\n" + repeated(60, `v%[2]d = [local.v%[1]d, local.v%[1]d]`) + "}", "too large"},
		"padding":      {local(`format("%999999999s", "")`), "16MiB"},
		"number":       {local(`"x${1e99999999}"`), "too large"},
		"loops":        {local(`[for a in [1] : [for b in [1] : b]]`), "Nested for"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := parseText("server \"s\" {}\n" + tt.text + "\n")
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %.500v, want %s", err, tt.want)
			}
			if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 512 {
				t.Errorf("refusing it allocated %d MiB", used)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, pattern := range []string{"testdata/errors/*.hcl", "../examples/*/policy.hcl", "../generator/testdata/*.hcl"} {
		for _, text := range fixtures(f, pattern) {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := parseText(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "policy.hcl:") {
				t.Errorf("an error with no position: %v", err)
			}
			return
		}
		for _, build := range config.Builds {
			if build.Policy.Mode(build.Policy.DefaultMode) == nil {
				t.Error("a valid build has no default mode")
			}
			for _, test := range build.Tests {
				_ = config.Run(build, test)
			}
		}
		formatted, err := Format([]Source{{Name: "policy.hcl", Data: []byte(text)}})
		if err == nil {
			_, err = Parse(formatted)
		}
		if err != nil {
			t.Errorf("formatting broke a valid policy: %v", err)
		}
	})
}
