package diff

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
)

const twoBuilds = `server "s" {}
root "work" { path = "/work"; deny = ["*.pem"«, "*.key"¦»] }
tool "read_file" { description = "«a¦b»"; approval = «false¦environment.name == "prod"» }
environment "dev" {}
environment "prod" {}
`

func TestFormats(t *testing.T) {
	report := Compare(versions(t, twoBuilds))
	for format, want := range map[string]string{
		"text": `Access is wider (1 wider, 1 narrower, 1 wording).

wider     root work no longer denies "*.key", so such files can be read; other patterns still apply
          at policy.hcl:4, in s-dev, s-prod
          now allowed in mode readonly of s-dev: read_file {"path":"example.key"}

narrower  tool read_file now asks the user first
          at policy.hcl:8, in s-prod

wording   the description of tool read_file is now "b"
          at policy.hcl:7, in s-dev, s-prod
`,
		"markdown": strings.ReplaceAll(`### Policy: access is wider (1 wider, 1 narrower, 1 wording)

**Wider**

- root work no longer denies '"*.key"', so such files can be read; other patterns still apply ('policy.hcl:4', in 's-dev', 's-prod')
  - Now allowed in mode readonly of s-dev: 'read_file {"path":"example.key"}'

**Narrower**

- tool read\_file now asks the user first ('policy.hcl:8', in 's-prod')

**Wording**

- the description of tool read\_file is now '"b"' ('policy.hcl:7', in 's-dev', 's-prod')
`, "'", "`"),
		"github": `::error file=policy.hcl,line=4,title=wider in s-dev%2C s-prod::root work no longer denies "*.key", so such files can be read; other patterns still apply%0ANow allowed in mode readonly of s-dev: read_file {"path":"example.key"}
::notice file=policy.hcl,line=8,title=narrower in s-prod::tool read_file now asks the user first
::notice file=policy.hcl,line=7,title=wording in s-dev%2C s-prod::the description of tool read_file is now "b"
Access is wider (1 wider, 1 narrower, 1 wording).
`,
	} {
		if difference := cmp.Diff(want, render(t, report, format)); difference != "" {
			t.Errorf("%s:\n%s", format, difference)
		}
	}
}

func TestJSON(t *testing.T) {
	before, after := versions(t, twoBuilds)
	report := Compare(before, after)
	report.Changes = report.Changes[:2]
	for want, r := range map[string]*Report{
		`{"verdict":"same","changes":[]}`: Compare(after, after),
		`{"verdict":"wider","changes":[{"build":"s-dev","kind":"wider","summary":"root work no longer denies \"*.key\", so such files can be read; other patterns still apply","file":"policy.hcl","line":4,` +
			`"example":{"mode":"readonly","tool":"read_file","args":{"path":"example.key"}}},` +
			`{"build":"s-prod","kind":"wider","summary":"root work no longer denies \"*.key\", so such files can be read; other patterns still apply","file":"policy.hcl","line":4,` +
			`"example":{"mode":"readonly","tool":"read_file","args":{"path":"example.key"},"asks":"call"}}]}`: report,
	} {
		if got, err := json.Marshal(json.RawMessage(render(t, r, "json"))); err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestEachFormatShowsAChangeToReview(t *testing.T) {
	report := &Report{}
	report.add(
		Change{Build: "s", Kind: Wording, Summary: "a text changes", File: "policy.hcl", Line: 2},
		Change{Build: "s", Kind: Review, Summary: "a handler changes", File: "mail.go", Line: 1},
	)
	for format, want := range map[string]string{
		"text":     "Access is the same (1 review, 1 wording).\n\nreview    a handler changes\n          at mail.go:1, in s\n\nwording",
		"markdown": "\n**Review**\n\n- a handler changes (`mail.go:1`, in `s`)\n\n**Wording**",
		"github":   "::warning file=mail.go,line=1,title=review in s::a handler changes\n::notice ",
		"json":     `"kind": "review"`,
	} {
		if got := render(t, report, format); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestExampleSaysWhenItNeedsTheOptIn(t *testing.T) {
	report := Compare(versions(t, `server "s" {}; root "w" { path = "/w" }; mode "readonly" {}; mode "w" { write = [root.w]; exec = "on" }
tool "read_file" {}; «¦tool "run_command" {}»`))
	if !strings.Contains(render(t, report, "json"), `"allow_exec": true`) || !strings.Contains(render(t, report, "text"), "with MCP_ALLOW_EXEC=1 in mode w") {
		t.Error(render(t, report, "json"))
	}
}

func TestPolicyTextStaysText(t *testing.T) {
	const hostile = "\x1b[2J\r\n::error::x ##[error] %0A `` <img> @team \u202e\u009b\U000e0041"
	args, _ := json.Marshal(map[string]string{"path": hostile})
	report := &Report{Verdict: Wider, Changes: []Change{{
		Build: "s", Kind: Wider, Summary: fmt.Sprintf("is %q", hostile), File: "a,b:" + hostile, Line: 1, Example: &Example{Mode: "m", Tool: "t", Args: args},
	}}}
	for _, format := range Formats {
		out := render(t, report, format)
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) || strings.Contains(out, "##[") || strings.Contains(out, "\n::") {
			t.Errorf("%s: %q", format, out)
		}
	}
	var decoded Report
	if err := json.Unmarshal([]byte(render(t, report, "json")), &decoded); err != nil || decoded.Changes[0].File != "a,b:"+hostile {
		t.Errorf("JSON does not keep the text: %v, %v", decoded, err)
	}
	if out := render(t, report, "github"); !strings.HasPrefix(out, "::error file=a%2Cb%3A") || strings.Count(out, "%0A") != 1 {
		t.Errorf("github: %s", out)
	}
	for i, part := range strings.Split(render(t, report, "markdown"), "```") {
		if i%2 == 0 && strings.ContainsAny(part, "<@") {
			t.Errorf("markdown has %q outside a code span", part)
		}
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	report := &Report{Verdict: Wider}
	for i := range 5000 {
		report.Changes = append(report.Changes, Change{Build: "s", Kind: Wider, Summary: "a change", Line: i})
	}
	if out := render(t, report, "markdown"); len(out) > 65_536 || !strings.Contains(out, "No room for") {
		t.Errorf("%d bytes", len(out))
	}
}

func TestColourIsOnlyForText(t *testing.T) {
	report := Compare(versions(t, twoBuilds))
	for _, format := range Formats {
		var out strings.Builder
		if err := report.Write(&out, format, true); err != nil || strings.Contains(out.String(), "\x1b[") != (format == "text") {
			t.Errorf("%s: %q, %v", format, &out, err)
		}
	}
}

func TestWriteFails(t *testing.T) {
	report := &Report{Verdict: Same}
	if err := report.Write(io.Discard, "xml", false); err == nil || !strings.Contains(err.Error(), "markdown") {
		t.Errorf("unknown format: %v", err)
	}
	reader, writer := io.Pipe()
	if err := errors.Join(reader.Close(), report.Write(writer, "text", false)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("closed pipe: %v", err)
	}
}
