package suite

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
)

func codingBuild(t *testing.T) *dsl.Build {
	t.Helper()
	config, err := dsl.Load("testdata/coding.hcl")
	if err != nil {
		t.Fatal(err)
	}
	build := config.Builds[0]
	// The suite runs the same test blocks on a disk, so the two ways of judging them must agree.
	for _, test := range build.Tests {
		if failure := config.Run(build, test); failure != nil {
			t.Error(failure)
		}
	}
	return build
}

func tablesOf(tables []Table, tool string) []Table {
	return slices.DeleteFunc(slices.Clone(tables), func(table Table) bool { return table.Tool != tool })
}

func fromTheTop(cases []cross.Case) []cross.Case {
	return slices.DeleteFunc(slices.Clone(cases), func(c cross.Case) bool { return c.From != "" })
}

func fromAFolder(cases []cross.Case) []cross.Case {
	return slices.DeleteFunc(slices.Clone(cases), func(c cross.Case) bool { return c.From == "" })
}

func TestRowsOfGitToolsAndOfADirParameter(t *testing.T) {
	build := codingBuild(t)
	plan := planOf(t, build)
	tables := slices.Concat(plan.Escapes, plan.Ordinary, plan.Patterns, plan.Arguments)
	tests := []struct{ tool, name, want, args string }{
		{"git_status", "repo_path: repo: through a link", "path", `{"repo_path":"link-out/outside.txt"}`},
		{"git_reset", "repo_path: dot-dot", "path", `{"repo_path":"../outside.txt"}`},
		{"git_reset", "repo_path: protect .git/ as it is", "path", `{"repo_path":".git"}`},
		{"git_add", "files: repo: dot-dot", "path", `{"repo_path":"<root.repo>","files":[".","../outside.txt"]}`},
		{"git_add", "files: pages: dot-dot that stays inside", "path", `{"repo_path":"/pages","files":[".","project/../notes.md"]}`},
		{"git_add", "files: repo: through a link", "path", `{"repo_path":"<root.repo>","files":[".","link-out/outside.txt"]}`},
		{"git_add", "files: repo: a link itself", "allowed", `{"repo_path":"<root.repo>","files":[".","link.txt"]}`},
		{"git_add", "files: repo: deny config/secret.yaml from its own folder", "path", `{"repo_path":"<root.repo>/config","files":[".","secret.yaml"]}`},
		{"git_add", "files: repo: protect .git/ as it is", "allowed", `{"repo_path":"<root.repo>","files":[".",".git"]}`},
		{"git_show", "revision: matches not_pattern", "argument", `{"repo_path":"other.txt","revision":"--output=x"}`},
		{"git_log", "end_timestamp: matches not_pattern", "argument", `{"repo_path":"other.txt","end_timestamp":"--output=x"}`},
		{"eslint", "package: repo: link to a file", "path", `{"file":"other.txt","package":"link.txt"}`},
		{"eslint", "package: pages: plain", "allowed", `{"file":"other.txt","package":"/pages/notes.md"}`},
	}
	for _, test := range tests {
		rows := rowsOf(tablesOf(tables, test.tool))
		i := slices.IndexFunc(rows, func(row Row) bool { return row.Name == test.name })
		if i < 0 {
			t.Errorf("%s has no row %q", test.tool, test.name)
		} else if rows[i].Want != test.want || string(rows[i].Args) != test.args {
			t.Errorf("%s has %+v, want %s for %s", test.tool, rows[i], test.want, test.args)
		}
	}
	for _, tool := range build.Policy.Tools {
		climbs := func(row Row) bool { return strings.HasSuffix(row.Name, ": dot-dot") && row.Want == "path" }
		if !slices.ContainsFunc(rowsOf(tablesOf(plan.Escapes, tool.Name)), climbs) {
			t.Errorf("no row of %s leaves its root", tool.Name)
		}
	}
	if got := len(rowsOf(plan.Declared)); got != len(build.Tests) {
		t.Errorf("%d of %d test blocks are rows", got, len(build.Tests))
	}
}
