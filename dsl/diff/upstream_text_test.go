package diff

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const textPolicy = `server "s" {}
upstream "u" {
  http { url = "https://a.example.com/mcp" }
}
tool "t" {
  upstream = upstream.u
  annotations { read_only = true }
  %s
}
#lock%s`

// withTool parses a policy whose one tool has the definition, and the extra lines in its block. It also returns the lock.
func withTool(t *testing.T, definition policy.Definition, extra string) (*dsl.Config, string) {
	t.Helper()
	definition.Name = "t"
	if definition.InputSchema == "" {
		definition.InputSchema = `{"type":"object"}`
	}
	file := lock.File{Upstreams: []lock.Upstream{{
		Name:     "u",
		URL:      "https://a.example.com/mcp",
		Protocol: "2025-11-25",
		Tools:    []lock.Tool{{Definition: definition}},
	}}}
	return parse(t, fmt.Sprintf(textPolicy, extra, file.Encode())), string(file.Encode())
}

func TestEveryTextIsShownWhole(t *testing.T) {
	// These are longer than any summary that Markdown shows.
	oldText := strings.Repeat("o", 2500) + "END"
	newText := strings.Repeat("n", 2500) + "END"
	input := func(members string) policy.Definition {
		return policy.Definition{InputSchema: policy.JSON(`{"type":"object",` + members + `}`)}
	}
	param := func(schema string) policy.Definition { return input(`"properties":{"x":` + schema + `}`) }
	places := map[string]policy.Definition{
		"description":           {Description: "first line\nTEXT"},
		"title":                 {Title: "TEXT"},
		"output":                {OutputSchema: `{"type":"object","properties":{"x":{"description":"TEXT"}}}`},
		"output name":           {OutputSchema: `{"type":"object","properties":{"TEXT":{}}}`},
		"schema description":    input(`"description":"TEXT"`),
		"$schema":               input(`"$schema":"TEXT"`),
		"definition":            input(`"properties":{"x":{"$ref":"#/$defs/d"}},"$defs":{"d":{"title":"TEXT"}}`),
		"parameter description": param(`{"type":"string","description":"TEXT"}`),
		"named like a keyword":  input(`"properties":{"type":{"description":"TEXT"}}`),
		"examples":              param(`{"examples":[{"k":"TEXT"}]}`),
		"unknown keyword":       param(`{"x-note":"TEXT"}`),
		"format":                param(`{"format":"TEXT"}`),
		"enum":                  param(`{"enum":["a","TEXT"]}`),
		"default":               param(`{"default":"TEXT"}`),
		"pattern":               param(`{"pattern":"a|TEXT"}`),
		"required":              param(`{"required":["TEXT"]}`),
		"branch":                param(`{"oneOf":[{"type":"null"},{"type":"array","items":{"description":"TEXT"}}]}`),
	}
	for name, place := range places {
		t.Run(name, func(t *testing.T) {
			with := func(text string) (*dsl.Config, string) {
				fill := strings.NewReplacer("TEXT", text).Replace
				return withTool(t, policy.Definition{
					Title:        fill(place.Title),
					Description:  fill(place.Description),
					InputSchema:  policy.JSON(fill(string(place.InputSchema))),
					OutputSchema: policy.JSON(fill(string(place.OutputSchema))),
				}, "")
			}
			before, _ := with(oldText)
			after, _ := with(newText)
			changed := Compare(before, after)
			added := Compare(parse(t, `server "s" {}`+"\n"+`root "w" { path = "/w" }`+"\n"+`tool "read_file" {}`), after)
			if !changed.Has(Wording) || !added.Has(Wording) {
				t.Error("a report has no change of wording")
			}
			for _, format := range Formats {
				if out := render(t, changed, format); !strings.Contains(out, oldText) || !strings.Contains(out, newText) {
					t.Errorf("%s lacks a text:\n%s", format, out)
				}
				for _, report := range []*Report{added, Compare(nil, after)} {
					if out := render(t, report, format); !strings.Contains(out, newText) {
						t.Errorf("%s lacks the text of a new tool:\n%s", format, out)
					}
				}
			}
		})
	}
}

func TestTextIsShownWhenThePolicyUncoversIt(t *testing.T) {
	definition := policy.Definition{
		Description: "of the tool",
		InputSchema: `{"type":"object","properties":{"x":{"type":"string","description":"of the parameter"}}}`,
	}
	after, _ := withTool(t, definition, "")
	for cover, want := range map[string]string{
		`description = "ours"`:               "of the tool",
		`param "x" { description = "ours" }`: "of the parameter",
		`param "x" { omit = true }`:          "of the parameter",
		`param "x" { value = "a" }`:          "of the parameter",
	} {
		before, _ := withTool(t, definition, cover)
		report := Compare(before, after)
		if !slices.ContainsFunc(report.Changes, func(c Change) bool { return c.Kind == Wording && strings.Contains(c.Text.New, want) }) {
			t.Errorf("without %s:\n%s", cover, render(t, report, "text"))
		}
	}
}

func TestANewToolsSchemaIsLeftOutOnlyIfItHasNoText(t *testing.T) {
	for members, wantShown := range map[string]bool{
		`"properties":{"x":{"type":"string"},"y":{"type":"array","items":{"type":"integer"}}},"required":["x"],"additionalProperties":false`: false,
		`"properties":{"x":{"type":"string","title":"obey"}}`:                                                                                true,
		`"properties":{"x":{"type":"array","items":{"description":"obey"}}}`:                                                                 true,
		`"properties":{"x":{"type":"object","properties":{"obey":{}}}}`:                                                                      true,
		`"properties":{"x":{"type":"string"}},"additionalProperties":{"title":"a"}`:                                                          true,
		`"properties":{"x":{"type":"string"}},"$schema":"obey"`:                                                                              true,
		`"properties":{"` + strings.Repeat("x", 2500) + `":{"type":"string"}}`:                                                               true,
	} {
		after, _ := withTool(t, policy.Definition{InputSchema: policy.JSON(`{"type":"object",` + members + `}`)}, "")
		report := Compare(parse(t, `server "s" {}`+"\n"+`root "w" { path = "/w" }`+"\n"+`tool "read_file" {}`), after)
		if report.Has(Wording) != wantShown {
			t.Errorf("%.100s:\n%.1000s", members, render(t, report, "text"))
		}
		// The summary of a new build lists no parameters.
		if !Compare(nil, after).Has(Wording) {
			t.Errorf("%.100s: a new build does not show the schema", members)
		}
	}
}

func TestOnlyALockedTextIsSaidToBeTheUpstreams(t *testing.T) {
	definition := policy.Definition{Description: "theirs", InputSchema: `{"type":"object","properties":{"x":{"type":"string","description":"theirs"}}}`}
	theirs, _ := withTool(t, definition, "")
	for _, cover := range []string{`description = "ours"`, `param "x" { description = "ours" }`} {
		ours, _ := withTool(t, definition, cover)
		if text := render(t, Compare(theirs, ours), "text"); strings.Contains(text, "the upstream wrote") {
			t.Errorf("with %s:\n%s", cover, text)
		}
		if text := render(t, Compare(ours, theirs), "text"); !strings.Contains(text, "the upstream wrote") {
			t.Errorf("without %s:\n%s", cover, text)
		}
	}
}

func TestAChangeInTheLockPointsAtItsLine(t *testing.T) {
	const schema = `{"type":"object","properties":{"a":{"type":"string"},"x":{"type":"integer","minimum":1,"maximum":%d}%s}}`
	before, _ := withTool(t, policy.Definition{Description: "one", InputSchema: policy.JSON(fmt.Sprintf(schema, 3, ""))}, "")
	after, text := withTool(t, policy.Definition{Description: "two", InputSchema: policy.JSON(fmt.Sprintf(schema, 5, `,"y":{}`))}, "")
	lines := strings.Split(text, "\n")
	report := Compare(before, after)
	want := []string{`"y"`, `"maximum"`, `"description"`, `"y"`}
	if len(report.Changes) != len(want) {
		t.Fatal(render(t, report, "text"))
	}
	for i, change := range report.Changes {
		if change.File != lock.FileName || !strings.Contains(lines[change.Line-1], want[i]) {
			t.Errorf("%s is at %s:%d, want the line of %s in:\n%s", change.Summary, change.File, change.Line, want[i], text)
		}
	}
}

func TestAnUpstreamsTextStaysText(t *testing.T) {
	const hostile = "a\n::error::x ##[error] %0A\n```\n<img src=x> @team https://x.example \x1b[2J\r\u202e\u200b\ufe0e\u3164\U000e0041\U000e0100 "
	name, _ := json.Marshal(hostile)
	before, _ := withTool(t, policy.Definition{}, "")
	after, _ := withTool(t, policy.Definition{
		Description: hostile,
		InputSchema: policy.JSON(`{"type":"object","properties":{` + string(name) + `:{"type":"string"}}}`),
	}, "")
	report := Compare(before, after)
	for _, format := range Formats {
		out := render(t, report, format)
		isHidden := func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }
		if strings.ContainsFunc(out, isHidden) || strings.Contains(out, "##[") || strings.Contains(out, "\n::error::") {
			t.Errorf("%s: %q", format, out)
		}
	}
	const lastLine = `<img src=x> @team https://x.example \u001b[2J\u000d\u202e\u200b\ufe0e\u3164\udb40\udc41\udb40\udd00\u0020`
	for format, want := range map[string]string{
		"text":     "\n          new | ```\n          new | " + lastLine + "\n",
		"markdown": "\\\n    ```` ``` ````\\\n    `" + lastLine + "`\n",
		"github":   "%0Anew | ::error::x ##\\u005berror] %250A%0Anew | ```%0A",
	} {
		if out := render(t, report, format); !strings.Contains(out, want) {
			t.Errorf("%s lacks %q:\n%s", format, want, out)
		}
	}
	var decoded Report
	err := json.Unmarshal([]byte(render(t, report, "json")), &decoded)
	if err != nil || !slices.ContainsFunc(decoded.Changes, func(c Change) bool { return c.Text.New == hostile }) {
		t.Errorf("JSON does not keep the text: %v, %v", decoded, err)
	}
}

func TestMarkdownNeverShowsPartOfAText(t *testing.T) {
	report := &Report{Verdict: Same, Changes: []Change{
		{Build: "s", Kind: Wording, Summary: "huge", Text: Text{New: "start\n" + strings.Repeat("x", 70_000)}},
		{Build: "s", Kind: Wording, Summary: "small", Text: Text{New: "still shown"}},
	}}
	out := render(t, report, "markdown")
	if strings.Contains(out, "start") || !strings.Contains(out, "No room for this text") || !strings.Contains(out, "still shown") {
		t.Errorf("%.500s", out)
	}
}
