//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestTeamsWorkflow(t *testing.T) {
	const (
		example  = "../../examples/teams"
		ceiling  = "ceiling.hcl"
		baseline = "baseline/baseline.hcl"
		payments = "policies/payments/policy.hcl"
		support  = "policies/support/policy.hcl"
	)
	bin, err := installedCLI()
	must(t, err)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	steps := stepsOf(t, contentOf(t, example, ".github/workflows/policies.yml"))
	// The first three check out, and install Go and fencegen.
	checks := steps[3:]

	repo := reviewedRepo{t: t, dir: folder(t)}
	must(t, os.CopyFS(repo.dir, os.DirFS(example)))
	repo.git("init", "--initial-branch=main")
	repo.first = repo.commit(nil)
	edit := func(file, old, now string) []string {
		text := contentOf(t, example, file)
		if !strings.Contains(text, old) {
			t.Fatalf("%s has no %s", file, old)
		}
		return []string{file, strings.Replace(text, old, now, 1)}
	}
	newHost := edit(baseline, `["packages.example.com"]`, `["packages.example.com", "mirror.example.com"]`)
	moveSupport := edit(support, "/srv/acme/support", "/srv/wiki")
	raiseCeiling := edit(ceiling, `["/srv/acme"]`, `["/srv/acme", "/srv/wiki"]`)

	for _, c := range []struct {
		name    string
		history history
		passes  bool
		printed string
	}{
		{name: "nothing changes", passes: true, printed: "Access is the same"},
		{
			name:    "a team widens below the ceiling",
			history: history{pullRequest: edit(payments, `, "ledger/"`, "")},
			passes:  true,
			printed: "::error file=" + payments + ",line=11,title=wider in payments",
		},
		{
			name:    "a team undoes the baseline",
			history: history{pullRequest: edit(support, `"drafts/"`, `"drafts/", "!customers/"`)},
			printed: "ceiling-deny",
		},
		{
			name: "a team accepts its own finding",
			history: history{pullRequest: edit(payments, "sandbox = sandbox.build\n    scratch = [root.code]",
				"sandbox = false # lint:allow no-sandbox the tests need Docker")},
			printed: "ceiling-sandbox",
		},
		{
			name:    "it raises the ceiling and uses the room",
			history: history{pullRequest: append(moveSupport, raiseCeiling...)},
			printed: "ceiling-roots-under",
		},
		{
			name:    "the ceiling was raised before",
			history: history{before: raiseCeiling, pullRequest: moveSupport},
			passes:  true,
			printed: "/srv/wiki",
		},
		{
			name:    "it lowers the ceiling below a team",
			history: history{pullRequest: edit(ceiling, `["/srv/acme"]`, `["/srv/acme/payments"]`)},
			printed: "ceiling-roots-under",
		},
		{
			name:    "the baseline gives a team a host",
			history: history{pullRequest: newHost},
			passes:  true,
			printed: "::error file=" + baseline + ",line=8,title=wider in payments",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkout, _ := repo.in(t).checkOut(c.history, steps[0])
			printed, passed := runSteps(t, checkout, pullRequestEvent{}, checks)
			if passed != c.passes || !strings.Contains(printed, c.printed) {
				t.Errorf("passed is %t, want %t and %q:\n%s", passed, c.passes, c.printed, printed)
			}
		})
	}
}
