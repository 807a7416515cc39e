package lint

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var awkward = []Finding{{
	Rule: "broad-root", File: "a b,c:\n#.hcl", Line: 2, Column: 3, EndLine: 4,
	Message: "100% [x](y) {0}\x1b[2J\n::stop", Fix: "Mend it.", Environments: []string{"dev"},
}}

func written(t *testing.T, findings []Finding, format string) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, findings, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestLineFormats(t *testing.T) {
	for format, want := range map[string]string{
		"text":   `a b,c:\u000a#.hcl:2:3: broad-root: 100% [x](y) {0}\u001b[2J\u000a::stop (environment dev)` + "\n  Fix: Mend it.\n",
		"github": `::error file=a b%2Cc%3A%0A#.hcl,line=2,endLine=4,title=broad-root::100%25 [x](y) {0}\u001b[2J\u000a::stop (environment dev)%0AFix: Mend it.` + "\n",
	} {
		if diff := cmp.Diff(want, written(t, awkward, format)); diff != "" {
			t.Errorf("%s: %s", format, diff)
		}
	}
}

func TestNoCommandReachesTheRunner(t *testing.T) {
	for _, format := range Formats {
		if got := written(t, []Finding{{Message: "##[error]", Fix: "##[error]"}}, format); strings.Contains(got, "##[") {
			t.Errorf("%s: %s", format, got)
		}
	}
}

func TestJSON(t *testing.T) {
	var report struct{ Findings []Finding }
	if err := json.Unmarshal([]byte(written(t, awkward, "json")), &report); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(awkward, report.Findings); diff != "" {
		t.Error(diff)
	}
}

func TestSARIF(t *testing.T) {
	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results any
		}
	}
	if err := json.Unmarshal([]byte(written(t, awkward, "sarif")), &log); err != nil {
		t.Fatal(err)
	}
	var want any
	if err := json.Unmarshal([]byte(`[{
		"ruleId": "broad-root", "level": "error",
		"message": {"text": "100% \\[x\\](y) {{0}}\u001b\\[2J\n::stop (environment dev)"},
		"locations": [{"physicalLocation": {
			"artifactLocation": {"uri": "./a%20b,c:%0A%23.hcl"},
			"region": {"startLine": 2, "startColumn": 3, "endLine": 4}}}]}]`), &want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, log.Runs[0].Results); diff != "" {
		t.Error(diff)
	}
	if described := log.Runs[0].Tool.Driver.Rules; log.Version != "2.1.0" || len(described) != len(rules)+len(warningRules)+len(ceilingRules)+1 || described[0].ID != rules[0].id {
		t.Errorf("version %q, rules %v", log.Version, described)
	}
}

func TestNoFindings(t *testing.T) {
	want := map[string]string{"json": `"findings": []`, "sarif": `"results": []`}
	for _, format := range Formats {
		if got := written(t, nil, format); !strings.Contains(got, want[format]) || want[format] == "" && got != "" {
			t.Errorf("%s: got %q", format, got)
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	if err := Write(&strings.Builder{}, nil, "xml"); err == nil || !strings.Contains(err.Error(), "text, json, github, sarif") {
		t.Errorf("got %v", err)
	}
}
