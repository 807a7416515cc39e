package dsl

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func parseText(text string) (*Config, error) {
	return Parse([]Source{{Name: "policy.hcl", Data: []byte(text)}})
}

// fixtureLock returns the lock that all fixtures share. Those with no upstream ignore it.
func fixtureLock(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/errors/policy.lock.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parseLocked(text, lock string) (*Config, error) {
	return Parse([]Source{{Name: "policy.hcl", Data: []byte(text)}, {Name: "policy.lock.json", Data: []byte(lock)}})
}

func problemsOf(t *testing.T, text string) []Problem {
	t.Helper()
	_, err := parseLocked(text, fixtureLock(t))
	invalid, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an invalid policy", err)
	}
	return invalid.Problems
}

// fixtures returns the text of each file that matches, by name.
func fixtures(t testing.TB, pattern string) map[string]string {
	t.Helper()
	names, _ := filepath.Glob(pattern)
	texts := map[string]string{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(data)
	}
	if len(texts) == 0 {
		t.Fatal("nothing matches", pattern)
	}
	return texts
}

// A fixture states each mistake on its line, as "# error: part of the summary ~ part of the fix".
func TestEveryMistakeInOneRun(t *testing.T) {
	for name, text := range fixtures(t, "testdata/errors/*.hcl") {
		t.Run(filepath.Base(name), func(t *testing.T) {
			problems := problemsOf(t, text)
			if !slices.IsSortedFunc(problems, func(a, b Problem) int { return a.At.Start.Byte - b.At.Start.Byte }) {
				t.Error("the problems are not in the order of the source")
			}
			for i, line := range strings.Split(text, "\n") {
				for _, want := range strings.Split(line, " # error: ")[1:] {
					summary, detail, _ := strings.Cut(want, " ~ ")
					found := slices.IndexFunc(problems, func(p Problem) bool {
						return p.At.Start.Line == i+1 && strings.Contains(p.Summary, summary) && strings.Contains(p.Detail, detail)
					})
					if found < 0 {
						t.Errorf("line %d: no problem %s", i+1, want)
					} else {
						problems = slices.Delete(problems, found, found+1)
					}
				}
			}
			for _, p := range problems {
				t.Errorf("line %d: unexpected %s ~ %s", p.At.Start.Line, p.Summary, p.Detail)
			}
		})
	}
}

func TestErrorShowsLineAndFixButNoControlCodes(t *testing.T) {
	_, err := parseText("server \"s\" {}\nmode \"readonly\" { exec = \"of\" } # \x1b[2J\n")
	const want = `policy.hcl:2:26: Invalid exec
    2 | mode "readonly" { exec = "of" } # \u001b[2J
      = Did you mean "off"?

The policy has 1 error.`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}
