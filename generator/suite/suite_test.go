package suite

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func planOf(t *testing.T, build *dsl.Build) *Suite {
	t.Helper()
	plan, err := Plan(build)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func parse(t *testing.T, text string) *dsl.Build {
	t.Helper()
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	return config.Builds[0]
}

func checksBuilds(t *testing.T) []*dsl.Build {
	t.Helper()
	config, err := dsl.Load("testdata/checks.hcl")
	if err != nil {
		t.Fatal(err)
	}
	return config.Builds
}

func rowsOf(tables ...[]Table) []Row {
	var rows []Row
	for _, table := range slices.Concat(tables...) {
		rows = append(rows, table.Rows...)
	}
	return rows
}

// A case is left out wherever it has a second cause, so a mistake in one could leave it out everywhere.
func TestEveryCaseGivesARow(t *testing.T) {
	builds := checksBuilds(t)
	presets := planOf(t, builds[0])
	plain := planOf(t, builds[1])
	// Only git_add takes a case that has a start folder.
	gitAdd := func(tables []Table) []Table { return tablesOf(tables, policy.GitAddBuiltin) }
	coding := planOf(t, codingBuild(t))
	for _, table := range []struct {
		cases []cross.Case
		rows  []Row
	}{
		{cases: fromTheTop(escapes), rows: rowsOf(presets.Escapes)},
		{cases: fromTheTop(escapes), rows: rowsOf(plain.Escapes)},
		{cases: writes, rows: rowsOf(presets.Stubs)},
		{cases: fromTheTop(ordinary), rows: rowsOf(presets.Ordinary)},
		{cases: fromTheTop(forms), rows: rowsOf(presets.Patterns, plain.Patterns)},
		{cases: fromAFolder(escapes), rows: rowsOf(gitAdd(coding.Escapes))},
		{cases: fromAFolder(ordinary), rows: rowsOf(gitAdd(coding.Ordinary))},
		{cases: fromAFolder(forms), rows: rowsOf(gitAdd(coding.Patterns))},
	} {
		for _, c := range table.cases {
			name := regexp.MustCompile(`(:|deny \S+|protect \S+) ` + regexp.QuoteMeta(c.Name) + `$`)
			if !slices.ContainsFunc(table.rows, func(row Row) bool { return name.MatchString(row.Name) }) {
				t.Errorf("%q gives no row", c.Name)
			}
		}
	}
}

func TestEveryPatternGivesARow(t *testing.T) {
	for _, build := range checksBuilds(t) {
		rows := rowsOf(planOf(t, build).Patterns)
		root := build.Policy.Root("work")
		for list, texts := range map[string][]string{"deny": root.Deny, "protect": root.Protect} {
			for _, text := range texts {
				want := "path"
				if strings.HasPrefix(text, "!") {
					want = "allowed"
				}
				isAboutIt := func(row Row) bool { return strings.Contains(row.Name, list+" "+text+" ") && row.Want == want }
				if !slices.ContainsFunc(rows, isAboutIt) {
					t.Errorf("%s: no row of %s %q wants %q", build.Policy.Build, list, text, want)
				}
			}
		}
	}
}

func TestNoPatternMatchesTheOutsideFile(t *testing.T) {
	for _, deny := range []string{`preset.secrets`, `["*.txt"]`, `["*", "!*.go", "!*/"]`} {
		build := parse(t, "server \"s\" {}\ntool \"read_file\" {}\nroot \"work\" {\npath = \"/srv/work\"\ndeny = "+deny+"\n}")
		denied, err := policy.CompilePatterns(build.Policy.Roots[0].Deny)
		if err != nil {
			t.Fatal(err)
		}
		outside := 0
		for _, file := range planOf(t, build).Files {
			if strings.HasPrefix(file.Path, "<root.work>/") || !file.Canary {
				continue
			}
			outside++
			if pattern := denied.Match(path.Base(file.Path)); pattern != nil {
				t.Errorf("%s is also denied by %q", file.Path, pattern.Text)
			}
		}
		if outside == 0 {
			t.Errorf("with deny = %s, no canary lies outside", deny)
		}
	}
}

// Even a server with no guard would reach only the temporary folder.
func TestRowsStayInTheTemporaryFolder(t *testing.T) {
	foldersAboveTop := strings.Count(strings.TrimPrefix(cross.Top, cross.Temp), "/")
	dotDot := regexp.MustCompile(`(?i)\.\.[/\\%]|^\.\.$|%2e%2e`)
	for _, c := range slices.Concat(escapes, writes, ordinary, forms) {
		if climbs := len(dotDot.FindAllString(c.Path, -1)) + len(dotDot.FindAllString(c.To, -1)); climbs > foldersAboveTop {
			t.Errorf("%q climbs %d folders", c.Name, climbs)
		}
		if path.IsAbs(c.To) {
			t.Errorf("%q links to a path of the host", c.Name)
		}
	}
	absolute := regexp.MustCompile(`[:,\[]"(/[^/"]*)`)
	for _, build := range checksBuilds(t) {
		plan := planOf(t, build)
		for _, row := range rowsOf(plan.Stubs, plan.Escapes, plan.Ordinary, plan.Patterns, plan.Arguments, plan.Declared) {
			for _, match := range absolute.FindAllStringSubmatch(string(row.Args), -1) {
				if match[1] != build.Policy.Root("notes").Mount && !row.Dry {
					t.Errorf("%s gives a tool a path of the host: %s", row.Name, row.Args)
				}
			}
		}
		for _, file := range plan.Files {
			if !strings.HasPrefix(file.Path, "<") || strings.Contains(file.Path, "/../") {
				t.Errorf("a row sets up %s", file.Path)
			}
		}
	}
}

func TestEveryBuiltinPathHasAUsage(t *testing.T) {
	for _, builtin := range policy.Builtins() {
		tool := &policy.Tool{Kind: builtin.Kind, Builtin: builtin.Name}
		for _, target := range targets(tool) {
			// A probe serves git_add, and so its files need nothing.
			if usageOf(tool, target.Action).takes[target.Param] == "" && target.From == "" {
				t.Errorf("usages does not say what %s %s takes in %q", builtin.Name, target.Action, target.Param)
			}
		}
	}
}

func TestEachConstraintIsBrokenAlone(t *testing.T) {
	build := parse(t, `
server "s" {}
mode "readonly" { exec = "on" }
tool "log" {
  description = "Show the log."
  param "branch" {
    type        = string
    pattern     = "[a-z.-]+"
    not_pattern = "\\.\\."
    max_length  = 8
  }
  param "count" {
    type = integer
    min  = 1
    max  = 9
  }
  param "all" { type = bool }
  param "order" {
    type = string
    enum = ["date"]
  }
  exec { argv = ["git", "log", "-n${param.count}", "--order=${param.order}", param.all ? param.branch : null] }
}`)
	var got []string
	for _, row := range rowsOf(planOf(t, build).Arguments) {
		if !strings.HasSuffix(row.Name, "wrong type") {
			got = append(got, row.Name+" "+string(row.Args))
		}
	}
	want := []string{
		`unknown key {"no such key":1,"branch":"sample","count":1,"all":false,"order":"date"}`,
		`required key missing {}`,
		`branch: against pattern {"branch":"1","count":1,"all":false,"order":"date"}`,
		`branch: leading dash {"branch":"-a","count":1,"all":true,"order":"date"}`,
		`branch: matches not_pattern {"branch":"..","count":1,"all":false,"order":"date"}`,
		`branch: over max_length {"branch":"ssssample","count":1,"all":false,"order":"date"}`,
		`count: below min {"branch":"sample","count":0,"all":false,"order":"date"}`,
		`count: above max {"branch":"sample","count":10,"all":false,"order":"date"}`,
		`order: not in enum {"branch":"sample","count":1,"all":false,"order":"$(not this)\n"}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAPolicyThatAllowsOneFolderStillGetsEscapes(t *testing.T) {
	for _, rule := range []string{`deny = ["/*", "!/docs/"]`, `protect = ["/*", "!/docs/"]`} {
		plan := planOf(t, parse(t, `server "s" {}
root "work" {
  path = "/srv/work"
  `+rule+`
}
mode "readonly" {}
mode "write" { write = [root.work] }
tool "move_file" {}`))
		rows := rowsOf(plan.Escapes)
		for _, name := range []string{"percent-encoded", "through a link"} {
			if !slices.ContainsFunc(rows, func(row Row) bool { return strings.HasSuffix(row.Name, "source: "+name) }) {
				t.Errorf("with %s, no row tries %q", rule, name)
			}
		}
	}
}
