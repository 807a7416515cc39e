// Package docs has only tests, which keep the manual and the examples true.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lint"
	"github.com/fencegen/fencegen/generator"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pages returns the text of the README and of each page, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	names, _ := filepath.Glob("*.md")
	texts := map[string]string{}
	for _, name := range append(names, "../README.md") {
		data, err := os.ReadFile(name)
		must(t, err)
		texts[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return texts
}

// eachBlock runs a subtest on every code block that is marked with exactly these words.
func eachBlock(t *testing.T, mark string, check func(t *testing.T, block string)) {
	found := 0
	for name, text := range pages(t) {
		for _, match := range regexp.MustCompile("(?ms)^ *```"+mark+"\n(.*?)^ *```$").FindAllStringSubmatch(text, -1) {
			found++
			t.Run(name, func(t *testing.T) { check(t, match[1]) })
		}
	}
	if found == 0 {
		t.Errorf("no block is marked %s", mark)
	}
}

func TestPoliciesCompile(t *testing.T) {
	eachBlock(t, "hcl", func(t *testing.T, block string) {
		config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(block)}})
		must(t, err)
		_, err = generator.NewPlan(config, t.TempDir())
		must(t, err)
	})
}

func TestFragmentsParse(t *testing.T) {
	eachBlock(t, "hcl fragment", func(t *testing.T, block string) {
		_, err := dsl.Format([]dsl.Source{{Name: "policy.hcl", Data: []byte(block)}})
		must(t, err)
	})
}

func TestWorkflowsPassActionlint(t *testing.T) {
	if _, err := exec.LookPath("actionlint"); err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		t.Skip(err)
	}
	check := func(t *testing.T, workflow string) {
		actionlint := exec.Command("actionlint", "-")
		actionlint.Stdin = strings.NewReader(workflow)
		if printed, err := actionlint.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, printed)
		}
	}
	eachBlock(t, "yaml", check)
	teams, err := os.ReadFile("../examples/teams/.github/workflows/policies.yml")
	must(t, err)
	check(t, string(teams))
}

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	// localLink matches a link with no scheme, and captures its file and its anchor. Either may be empty.
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	punctuation = regexp.MustCompile("[`,.:]")
)

func TestLinksLeadSomewhere(t *testing.T) {
	for name, text := range pages(t) {
		// What looks like a link in a code block is plain text.
		prose := codeBlock.ReplaceAllString(text, "")
		for _, link := range localLink.FindAllStringSubmatch(prose, -1) {
			file := link[1]
			anchor := link[2]
			target := name
			if file != "" {
				target = filepath.Join(filepath.Dir(name), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if anchor != "" && !hasHeading(t, target, anchor) {
				t.Errorf("%s: %s has no heading %s", name, target, anchor)
			}
		}
	}
}

// hasHeading reports whether GitHub gives some heading of the page this anchor.
func hasHeading(t *testing.T, page, anchor string) bool {
	t.Helper()
	data, err := os.ReadFile(page)
	must(t, err)
	plain := strings.ToLower(punctuation.ReplaceAllString(string(data), ""))
	return strings.Contains(strings.ReplaceAll(plain, " ", "-"), "#-"+anchor+"\n")
}

func TestExamplesAreCleanAndPassTheirTests(t *testing.T) {
	policies, _ := filepath.Glob("../examples/*/policy.hcl")
	teams, _ := filepath.Glob("../examples/teams/policies/*/policy.hcl")
	for _, path := range slices.Concat(policies, teams, []string{"../examples/server-repo/mcp/policy.hcl"}) {
		config, err := dsl.Load(path)
		must(t, err)
		report := lint.Check(config, dsl.Nowhere)
		// The gateway leaves one path undeclared, to show what the sandbox does alone.
		if config.Server == "gateway" && len(report.Warnings) == 1 && report.Warnings[0].Rule == "undeclared-path" {
			report.Warnings = nil
		}
		if len(report.Findings)+len(report.Warnings) > 0 {
			t.Errorf("%s: %v", path, report)
		}
		formatted, err := dsl.Format(config.Sources)
		must(t, err)
		if string(formatted[0].Data) != string(config.Sources[0].Data) {
			t.Errorf("%s is not formatted", path)
		}
		for _, build := range config.Builds {
			for _, test := range build.Tests {
				if err := config.Run(build, test); err != nil {
					t.Errorf("%s: %s: %v", path, test.Name, err)
				}
			}
		}
	}
}
