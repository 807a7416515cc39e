package diff

import (
	"fmt"
	"slices"
	"testing"
)

func describeReviews(report *Report) []string {
	var all []string
	for _, change := range report.Changes {
		if change.Kind == Review {
			all = append(all, fmt.Sprintf("%s %s:%d %s", change.Build, change.File, change.Line, change.Summary))
		}
	}
	return all
}

func TestNewWaivers(t *testing.T) {
	const isNew = "a new lint:allow silences the rule "
	tests := []struct {
		name, policy string
		want         []string
	}{
		{
			name:   "on a block, in each build",
			policy: "environment \"a\" {}\nenvironment \"b\" {}\n«¦# lint:allow one it is \"safe\"\x1b[2J»\ntool \"edit_file\" {}",
			want: []string{
				`s-a new/team/policy.hcl:3 ` + isNew + `one on tool edit_file, with the reason "it is \"safe\"\x1b[2J"`,
				`s-b new/team/policy.hcl:3 ` + isNew + `one on tool edit_file, with the reason "it is \"safe\"\x1b[2J"`,
			},
		},
		{
			name:   "on an item of an inner block's list",
			policy: "tool \"run_command\" {\nexec {\nread_paths = [\n\"/opt\", «¦# lint:allow one why»\n]\n}\n}",
			want:   []string{`s new/team/policy.hcl:4 ` + isNew + `one on exec.read_paths of tool run_command, with the reason "why"`},
		},
		{
			name:   "a further rule",
			policy: "# lint:allow one«¦, two, two» why\ntool \"edit_file\" {}",
			want:   []string{`s new/team/policy.hcl:1 ` + isNew + `two on tool edit_file, with the reason "why"`},
		},
		{
			name:   "moved to another block",
			policy: "tool \"edit_file\" {} «# lint:allow one why¦»\ntool \"write_file\" {} «¦# lint:allow one why»",
			want:   []string{`s new/team/policy.hcl:2 ` + isNew + `one on tool write_file, with the reason "why"`},
		},
		{
			name:   "moved to the outer block",
			policy: "tool \"edit_file\" { «¦# lint:allow one why»\napproval = true «# lint:allow one why¦»\n}",
			want:   []string{`s new/team/policy.hcl:1 ` + isNew + `one on tool edit_file, with the reason "why"`},
		},
		{
			name:   "moved from the end of a block to its header",
			policy: "tool \"edit_file\" { «¦# lint:allow one why»\n} «# lint:allow one why¦»",
			want:   []string{`s new/team/policy.hcl:1 ` + isNew + `one on tool edit_file, with the reason "why"`},
		},
		{
			name:   "moved to the other of two blocks of a type",
			policy: "telemetry { enabled = false } «# lint:allow one why¦»\ntelemetry {} «¦# lint:allow one why»",
			want:   []string{`s new/team/policy.hcl:2 ` + isNew + `one on telemetry (number 2), with the reason "why"`},
		},
		{
			name:   "a comment that accepted nothing until the blank line went",
			policy: "# lint:allow one why\n«\n¦»tool \"edit_file\" {}",
			want:   []string{`s new/team/policy.hcl:1 ` + isNew + `one on tool edit_file, with the reason "why"`},
		},
		{
			name:   "a comment that accepted nothing until it got a reason",
			policy: "# lint:allow one «¦why»\ntool \"edit_file\" {}",
			want:   []string{`s new/team/policy.hcl:1 ` + isNew + `one on tool edit_file, with the reason "why"`},
		},
		{
			name:   "another reason",
			policy: "# lint:allow one «until May¦for good»\ntool \"edit_file\" {}",
			want:   []string{`s new/team/policy.hcl:1 the lint:allow of one on tool edit_file now gives the reason "for good", not "until May"`},
		},
		{name: "moved to an inner attribute", policy: "tool \"edit_file\" { «# lint:allow one why¦»\napproval = true «¦# lint:allow one why»\n}"},
		{name: "reformatted", policy: "«# lint:allow one, two why not\n¦»tool \"edit_file\" {} «¦/* lint:allow TWO,one: why\n  not */»"},
		{name: "moved with its block", policy: "«tool \"edit_file\" {} # lint:allow one why¦»\n== team/b.policy.hcl\n\n«¦tool \"edit_file\" {} # lint:allow one why»"},
		{name: "moved with its local", policy: "locals {\n«¦}\nlocals {\n»a = 1 # lint:allow one why\n}"},
		{name: "removed", policy: "tool \"edit_file\" {} «# lint:allow one why¦»"},
		{name: "in an import", policy: "import \"a\" { source = \"../a\" }\n== a/a.hcl\nlocals { a = 1 } «¦# lint:allow one why»"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			report := Compare(teamVersions(t, test.policy))
			if got := describeReviews(report); !slices.Equal(got, test.want) {
				t.Errorf("got  %q\nwant %q", got, test.want)
			}
			if report.Verdict != Same {
				t.Errorf("the verdict is %s", report.Verdict)
			}
		})
	}
}

func TestEachWaiverOfANewPolicyIsShown(t *testing.T) {
	_, config := teamVersions(t, "tool \"edit_file\" {} # lint:allow one why\ntool \"write_file\" {} # lint:allow two why")
	if got := describeReviews(Compare(nil, config)); len(got) != 2 {
		t.Errorf("want both comments, got %q", got)
	}
}
