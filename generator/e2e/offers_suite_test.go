//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// offerMutants each switch off one check of a resource, where the variable MUTANT names them.
var offerMutants = []struct {
	name, file string
	// condition is the code that is made false, and row is a part of the name of a row that must then fail.
	condition, row string
}{
	{name: "glob", file: "resource.go", condition: "!resource.Matches(relative)", row: "outside_the_glob:_as_a_link"},
	{name: "target", file: "resource.go", condition: "!resource.Matches(file.Relative())", row: "outside_the_glob:_through_a_link"},
	{name: "spelling", file: "resource_uri.go", condition: "!isPlainName(name)", row: "spelled_with_sub/%2E%2E/"},
	{name: "roles", file: "role_tool.go", condition: "!g.Admits(t.Roles)", row: "without_sre_in_readonly/prompt.report"},
	{name: "scopes", file: "role_tool.go", condition: "!slices.Contains(granted, scope)", row: "the_scope_is_needed"},
	{name: "deny", file: "patterns.go", condition: "matchName(r.lastSegment(), name)", row: "denied_by_drafts/"},
	{name: "nested", file: "reach.go", condition: "!r.has(n.owner)", row: "pay"},
}

func TestTheSuiteOfResourcesAndPromptsPassesAndCanFail(t *testing.T) {
	dir := filepath.Join(scratch, "mutated-offers")
	_, err := generate(contentOf(t, "testdata/offers.hcl"), dir)
	must(t, err)
	model := filepath.Join(dir, "internal/fence/policy")
	plant(t, model, "mutant.go", "package policy\n\nimport \"os\"\n\nvar mutant = os.Getenv(\"MUTANT\")\n")
	for _, m := range offerMutants {
		source := contentOf(t, model, m.file)
		if strings.Count(source, m.condition) != 1 {
			t.Fatalf("%s does not have %s exactly once", m.file, m.condition)
		}
		plant(t, model, m.file, strings.Replace(source, m.condition, `(mutant != "`+m.name+`" && `+m.condition+")", 1))
	}
	suite := filepath.Join(dir, "suite.test")
	run(t, dir, "go", "test", "-trimpath", "-c", "-o", suite, "./cmd/offers")
	run(t, dir, suite)
	for _, m := range offerMutants {
		command := exec.CommandContext(t.Context(), suite, "-test.run=TestOffers")
		command.Env = append(command.Environ(), "MUTANT="+m.name)
		printed, err := command.CombinedOutput()
		if err == nil || !strings.Contains(string(printed), m.row) {
			t.Errorf("without the check of %s, no row with %q fails:\n%s", m.name, m.row, printed)
		}
	}
}
