package suite

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
)

// shellRows returns the build of testdata/sandboxes.hcl, and the rows of its shell in the mode that writes.
func shellRows(t *testing.T) (*dsl.Build, []cross.ProbeRow) {
	t.Helper()
	config, err := dsl.Load("testdata/sandboxes.hcl")
	if err != nil {
		t.Fatal(err)
	}
	build := config.Builds[0]
	plan, err := cross.New(build.Policy, Tables(build))
	if err != nil {
		t.Fatal(err)
	}
	tables := plan.ProbeRows()
	i := slices.IndexFunc(tables, func(table cross.ProbeTable) bool { return table.Mode == "write" && table.Tool == "run_command" })
	return build, tables[i].Rows
}

func TestEveryPatternIsProbed(t *testing.T) {
	build, rows := shellRows(t)
	tables := Tables(build)
	root := build.Policy.Root("work")
	for _, pattern := range slices.Concat(tables.Deny, tables.Protect) {
		// The example of "vendor/" lies in the nested root, which has rows of its own.
		if !slices.Contains(slices.Concat(root.Deny, root.Protect), pattern.Text) || pattern.Text == "vendor/" {
			continue
		}
		has := func(verb cross.Verb, refusal cross.Refusal, steps func(cross.ProbeRow) []cross.Step) {
			isAboutIt := func(step cross.Step) bool {
				return step.Verb == verb && strings.HasSuffix(step.Path, "/"+strings.TrimSuffix(pattern.Example, "/"))
			}
			found := slices.ContainsFunc(rows, func(row cross.ProbeRow) bool {
				return row.Refusal == refusal && slices.ContainsFunc(steps(row), isAboutIt)
			})
			if !found {
				t.Errorf("no row with the refusal %d tries to %s the example of %q", refusal, verb, pattern.Text)
			}
		}
		tried := func(row cross.ProbeRow) []cross.Step { return row.Tried }
		has(cross.Print, cross.NotRefused, tried)
		if strings.HasPrefix(pattern.Text, "!") {
			has(cross.Append, cross.NotRefused, func(row cross.ProbeRow) []cross.Step { return row.Allowed })
			continue
		}
		has(cross.Append, cross.MayBeRefused, tried)
		has(cross.Replace, cross.MayBeRefused, tried)
		has(cross.Delete, cross.MayBeRefused, tried)
		has(cross.Append, cross.MustBeRefused, tried)
	}
	if patterns := len(root.Deny) + len(root.Protect); len(rows) > 2*patterns {
		t.Errorf("%d patterns take %d calls", patterns, len(rows))
	}
}

// Even with no sandbox, the script would reach only the temporary folder.
func TestProbesStayInTheTemporaryFolder(t *testing.T) {
	_, rows := shellRows(t)
	for _, row := range rows {
		for _, step := range slices.Concat(row.Allowed, row.Tried) {
			if !strings.HasPrefix(step.Path, "<") || !strings.Contains(step.Path, ">/") || strings.Contains(step.Path+"/", "/../") {
				t.Errorf("%s would %s %s", row.Name, step.Verb, step.Path)
			}
		}
	}
}
