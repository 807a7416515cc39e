package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
)

// compareRootAttribute compares a policy whose one root has the attribute, in the fixtures' notation.
func compareRootAttribute(t *testing.T, attribute string) *Report {
	t.Helper()
	return Compare(versions(t, `server "s" {}; mode "readonly" {}; mode "write" { write = [root.work] }
tool "list_directory" {}; tool "read_multiple_files" {}; tool "write_file" {}; root "work" { path = "/work"; `+attribute+` }`))
}

// briefLines returns each change as people read it, and then the call of its example.
func briefLines(report *Report) []string {
	var lines []string
	for _, change := range report.Changes {
		lines = append(lines, string(change.Kind)+": "+change.shownSummary())
		if change.Example != nil {
			lines = append(lines, change.Example.describeCall())
		}
	}
	return lines
}

func TestASummaryNamesTheEditAndATellingFile(t *testing.T) {
	const opened = ", so such files can be read, and written in mode write"
	const written = ", so such files can be written in mode write"
	const others = "; other patterns still apply"
	reads := func(file string) string { return `read_multiple_files {"paths":["` + file + `"]}` }
	writes := func(file string) string { return `write_file {"path":"` + file + `","content":"sample"}` }
	for attribute, want := range map[string][]string{
		`deny = concat(preset.secrets, [«¦"!*.env", "!README.md"»])`: {
			`wider: root work now makes the exception "!*.env" to preset.secrets` + opened + `, except inside denied folders`, reads(".env"),
		},
		`deny = concat(preset.secrets, [«"!*.env"¦»])`: {
			`narrower: root work drops the exception "!*.env" to preset.secrets, so it now denies paths such as ".env"`,
		},
		`deny = [".env.*"«¦, "!.env.example", "!.env.local"»]`: {
			`wider: root work now makes the exceptions "!.env.example", "!.env.local" to ".env.*"` + opened, reads(".env.local"),
		},
		`deny = [«"!a.pem", "*.pem"¦"*.pem", "!a.pem"»]`: {`wider: root work now makes the exception "!a.pem" to "*.pem"` + opened, reads("a.pem")},
		`deny = ["*.pem"«¦, "!*.pem"»]`:                  {`wider: root work no longer denies "*.pem" (it adds "!*.pem")` + opened, reads("example.pem")},
		`protect = concat(preset.startup_files, [«¦"!.vscode/"»])`: {
			`wider: root work no longer protects ".vscode/" (it adds "!.vscode/")` + written + others, writes(".vscode/tasks.json"),
		},
		`protect = ["*.yml"«¦, "!ci.yml"»]`:            {`wider: root work now makes the exception "!ci.yml" to "*.yml"` + written, writes(".github/workflows/ci.yml")},
		`deny = «preset.secrets¦[]»`:                   {`wider: root work no longer denies preset.secrets` + opened, reads(".env")},
		`deny = «[]¦concat(preset.secrets, ["*.db"])»`: {`narrower: root work now denies "*.db" and preset.secrets`},
		`deny = [«¦"*.key", "!prod.key", "!a.txt"»]`:   {`narrower: root work now denies "*.key", less "!prod.key"`},
		`protect = «[]¦preset.ci»`:                     {`narrower: root work now protects preset.ci`},
		`deny = «preset.secrets¦[".env"]»`: {
			`wider: root work no longer denies preset.secrets other than ".env"` + opened + others, reads(".ssh/id_rsa"),
		},
		`protect = «preset.ci¦[]»`:                 {`wider: root work no longer protects preset.ci` + written, writes(".github/workflows/ci.yml")},
		`deny = [«"payroll/"¦»]`:                   {`wider: root work no longer denies "payroll/"` + opened, reads("payroll/example.txt")},
		`deny = [«"payroll/*"¦»]`:                  {`wider: root work no longer denies "payroll/*"` + opened, reads("payroll/example.txt")},
		`deny = ["«¦/»Secrets.txt"]`:               {`wider: root work no longer denies "Secrets.txt"` + opened + `; it still denies "/Secrets.txt"`, reads("sub/secrets.txt")},
		`protect = ["*.key"]; deny = [«"*.key"¦»]`: {`wider: root work no longer denies "*.key"` + opened + ` unless they are protected`, reads("example.key")},
		// The prover cannot follow "*" before "?". Nothing is lost there, since "*??" is "??*".
		`deny = [«"/a/*??", "*.key"¦"/a/??*"»]`: {
			`wider: root work no longer denies "*.key"` + opened + others, reads("example.key"),
			`wider: root work cannot be shown to still deny all that matches "/a/*??": no lost path was found, but the proof did not finish`,
			`narrower: root work may now deny more of "/a/??*", which could not be shown`,
		},
	} {
		if difference := cmp.Diff(want, briefLines(compareRootAttribute(t, attribute))); difference != "" {
			t.Errorf("%s:\n%s", attribute, difference)
		}
	}
}

func TestASummarySaysOnlyWhatToolsCanDoWithLostFiles(t *testing.T) {
	const (
		reader = `tool "read_file" {};`
		writer = `tool "write_file" {};`
		lost   = `root "work" { path = "/work"; deny = [«"*.key"¦»] };`
		denies = `root work no longer denies "*.key"`
	)
	for name, test := range map[string]struct{ blocks, want string }{
		"only a writer":             {blocks: lost + writer, want: denies + ", so such files can be written in mode write"},
		"only listings and folders": {blocks: lost + `tool "list_directory" {}; tool "create_directory" {}`, want: denies},
		"only git's data is written": {
			blocks: reader + `tool "git_commit" {}; root "work" { path = "/work"; protect = [".git/"]; deny = [«"*.key"¦»] }`,
			want:   denies + ", so such files can be read",
		},
		"the reader has another root": {
			blocks: lost + writer + `root "docs" { path = "/docs" }; tool "read_file" { roots = [root.docs] }`,
			want:   denies + ", so such files can be written in mode write",
		},
		"the writer is a stub in one mode": {
			blocks: lost + `mode "other" { write = [root.work] }; tool "write_file" { modes = [mode.other] }`,
			want:   denies + ", so such files can be written in mode other",
		},
		"a command reads": {
			blocks: lost + `tool "wc" { description = "d"; exec { argv = ["wc"] } }`,
			want:   denies + ", so such files can be read",
		},
		"an outer root denies them": {blocks: lost + reader + writer + `root "all" { path = "/"; deny = ["*.key"] }`, want: denies},
		"an outer root protects them": {
			blocks: lost + reader + writer + `root "all" { path = "/"; protect = ["*.key"] }`,
			want:   denies + ", so such files can be read",
		},
		"an outer root denies some": {
			blocks: lost + reader + `root "all" { path = "/"; deny = ["prod.*"] }`,
			want:   denies + ", so such files can be read; other patterns still apply",
		},
		"another pattern denies some": {
			blocks: reader + `root "work" { path = "/work"; deny = ["prod.*", «"*.key"¦»] }`,
			want:   denies + ", so such files can be read; other patterns still apply",
		},
		"another pattern protects some": {
			blocks: writer + `root "work" { path = "/work"; protect = ["prod.*"]; deny = [«"*.key"¦»] }`,
			want:   denies + ", so such files can be written in mode write; other patterns still apply",
		},
		"deny covers what protect lost": {
			blocks: writer + `root "work" { path = "/work"; deny = ["*.key"]; protect = [«"*.key"¦»] }`,
			want:   `root work no longer protects "*.key"`,
		},
		"nothing is written": {
			blocks: reader + `root "work" { path = "/work"; protect = [«"*.key"¦»] }`,
			want:   `root work no longer protects "*.key" (no tool writes this root)`,
		},
		"a root inside is written": {
			blocks: writer + `root "all" { path = "/"; protect = [«"*.key"¦»] }; root "work" { path = "/work" }`,
			want:   `root all no longer protects "*.key"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := Compare(versions(t, `server "s" {}; mode "readonly" {}; mode "write" { write = [root.work]; exec = "on" };`+test.blocks))
			if len(report.Changes) != 1 || report.Verdict != Wider || report.Changes[0].Summary != test.want {
				t.Errorf("got %q, want %q", briefLines(report), test.want)
			}
		})
	}
}

// manyExceptions returns a deny in which each of n patterns gains an exception of its own.
func manyExceptions(n int) string {
	var patterns, exceptions []string
	for i := range n {
		patterns = append(patterns, fmt.Sprintf("*.k%d", i))
		exceptions = append(exceptions, fmt.Sprintf("!a.k%d", i))
	}
	return `deny = [` + quotedList(patterns) + `«¦, ` + quotedList(exceptions) + `»]`
}

func TestAVeryLongListStillNamesEachNewException(t *testing.T) {
	const n = 400
	summary := compareRootAttribute(t, manyExceptions(n)).Changes[0].Summary
	if got := strings.Count(summary, `"!a.k`); got != n {
		t.Errorf("the summary names %d exceptions, want %d", got, n)
	}
}

func BenchmarkManyExceptions(b *testing.B) {
	for _, n := range []int{1000, 4000} {
		before, after := versions(b, `server "s" {}; tool "read_file" {}; root "work" { path = "/work"; `+manyExceptions(n)+` }`)
		b.Run(fmt.Sprint("patterns=", n), func(b *testing.B) {
			for b.Loop() {
				Compare(before, after)
			}
		})
	}
}

func TestOnlyJSONHasEveryPattern(t *testing.T) {
	var own []string
	for i := range 20 {
		own = append(own, fmt.Sprintf("file%d.db", i))
	}
	report := compareRootAttribute(t, `deny = «concat(preset.secrets, [`+quotedList(own)+`])¦[]»`)
	whole := render(t, report, "json")
	for _, pattern := range append(own, dsl.Describe().Presets["secrets"]...) {
		if !strings.Contains(whole, `\"`+pattern+`\"`) {
			t.Errorf("%q is not in:\n%s", pattern, whole)
		}
	}
	for _, format := range []string{"text", "markdown", "github"} {
		if brief := render(t, report, format); !strings.Contains(brief, "and 12 more and preset") || strings.Contains(brief, "tfvars") {
			t.Errorf("%s is not brief:\n%s", format, brief)
		}
	}
}

func TestJSONHasALongLockedValueWhole(t *testing.T) {
	long := strings.Repeat("a", 300) + "z"
	whole := schemaChange{kind: Wider, path: []string{"const"}, old: `"a"`, now: encodeJSON(long)}.describe("const")
	if !strings.Contains(whole.whole, long) || strings.Contains(whole.brief, long) {
		t.Errorf("got %#v", whole)
	}
}
