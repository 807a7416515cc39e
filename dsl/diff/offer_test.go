package diff

import (
	"slices"
	"strings"
	"testing"
)

func TestAVariableThatAlsoChangesThePolicy(t *testing.T) {
	low, high := versions(t, `server "s" {}; root "docs" { path = "/docs" }
tool "h" { description = "d"; handler {}; annotations { read_only = true } }
limits { concurrency = var.calls }; variable "calls" { default = «1¦2» }`)
	describe := func(change Change) string { return string(change.Kind) + ": " + change.Summary }

	got := texts(Compare(low, high).Changes, describe)
	want := []string{"wider: the number of calls at once rises from 1 to 2; handlers can read variable calls, whose value changes"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	// A handler may allow more by the value that makes the policy allow less.
	got = texts(Compare(high, low).Changes, describe)
	want = []string{"review: handlers can read variable calls, whose value changes", "narrower: the number of calls at once falls from 2 to 1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheFirstHandlerListsNoVariables(t *testing.T) {
	report := Compare(versions(t, `server "s" {}; root "docs" { path = "/docs" }; tool "read_file" {}; variable "limit" { default = 1 }
«¦tool "h" { description = "d"; handler {}; annotations { read_only = true } }»`))
	if len(report.Changes) != 1 || report.Verdict != Wider {
		t.Errorf("want only the new tool, got:\n%s", render(t, report, "text"))
	}
}

func TestANewBuildShowsItsOffers(t *testing.T) {
	config, _ := versions(t, `server "s" {}; root "docs" { path = "/docs" }; resource "pages" { root = root.docs; glob = "*.md" }
prompt "p" { description = "d"; text = "Read ${param.x}.\nThen\u202e stop."; param "x" { type = string } }`)
	got := render(t, Compare(nil, config), "text")
	for _, want := range []string{
		`; resource pages ("*.md" in root docs); prompt p;`,
		`resource.pages {"uri":"pages:///example.md"}`,
		"new | Read ${param.x}.\n",
		`new | Then\u202e stop.`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks %q:\n%s", want, got)
		}
	}
}

func TestALostPatternSaysWhetherAResourceOffersItsFiles(t *testing.T) {
	for glob, isRead := range map[string]bool{"**/*.md": true, "*.md": false, "guides/*.md": false} {
		report := Compare(versions(t, `server "s" {}; root "docs" { path = "/docs"; deny = [«"/drafts/*"¦»] }
resource "pages" { root = root.docs; glob = "`+glob+`" }`))
		if got := strings.Contains(report.Changes[0].Summary, "can be read"); got != isRead {
			t.Errorf("with the glob %q: %s", glob, report.Changes[0].Summary)
		}
	}
}

func TestALostTestShowsItsURIOnceThatIsAllowed(t *testing.T) {
	report := Compare(versions(t, `server "s" {}; root "docs" { path = "/docs" }; resource "pages" { root = root.docs; glob = "«*.md¦*»" }
«test "t" { uri = "pages:///salaries.csv"; expect = "refused" }¦»`))
	last := report.Changes[len(report.Changes)-1]
	if last.Example == nil || string(last.Example.Args) != `{"uri":"pages:///salaries.csv"}` {
		t.Errorf("got:\n%s", render(t, report, "text"))
	}
}
