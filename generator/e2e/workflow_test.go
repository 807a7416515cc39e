//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// workflowStep is a step of a workflow of GitHub Actions.
type workflowStep struct {
	Run  string
	Env  map[string]string
	With map[string]string
}

// reviewSteps returns the steps of the workflow in docs/review.md. The first checks out, and the last compares access.
func reviewSteps(t *testing.T) []workflowStep {
	t.Helper()
	_, block, _ := strings.Cut(contentOf(t, "../../docs/review.md"), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	return stepsOf(t, block)
}

// stepsOf returns the steps of a workflow's job named review.
func stepsOf(t *testing.T, text string) []workflowStep {
	t.Helper()
	var workflow struct {
		Jobs map[string]struct{ Steps []workflowStep }
	}
	must(t, yaml.Unmarshal([]byte(text), &workflow))
	return workflow.Jobs["review"].Steps
}

// pullRequestEvent is what GitHub tells a run about its cause.
type pullRequestEvent struct {
	action string
	// label is the one that was added or removed, and labels are those that the pull request has.
	label  string
	labels []string
	// baseSHA is the base branch as it was when the pull request was opened.
	baseSHA string
}

// evaluate stands in for GitHub, for the expressions by which a step could learn of the event.
func (e pullRequestEvent) evaluate(t *testing.T, expression string) string {
	t.Helper()
	switch expression {
	case "${{ github.event.action }}":
		return e.action
	case "${{ github.event.label.name }}":
		return e.label
	case "${{ github.event.pull_request.base.sha }}":
		return e.baseSHA
	case "${{ contains(github.event.pull_request.labels.*.name, 'wider-access') }}":
		return strconv.FormatBool(slices.Contains(e.labels, "wider-access"))
	}
	t.Fatalf("the test cannot evaluate %s", expression)
	return ""
}

// runSteps runs the steps' commands as GitHub's default shell does, up to the first that fails.
func runSteps(t *testing.T, checkout string, event pullRequestEvent, steps []workflowStep) (printed string, passed bool) {
	t.Helper()
	summary := filepath.Join(t.TempDir(), "summary")
	for _, step := range steps {
		command := exec.CommandContext(t.Context(), "bash", "-e", "-c", step.Run)
		command.Dir = checkout
		command.Env = append(os.Environ(), "PWD="+checkout, "GITHUB_STEP_SUMMARY="+summary)
		for name, expression := range step.Env {
			command.Env = append(command.Env, name+"="+event.evaluate(t, expression))
		}
		output, err := command.CombinedOutput()
		printed += string(output)
		if err != nil {
			return printed, false
		}
	}
	return printed, true
}

// reviewedRepo is the example server-repo under git, with fencegen as a tool of its module.
type reviewedRepo struct {
	t     *testing.T
	dir   string
	first string
}

func newReviewedRepo(t *testing.T) reviewedRepo {
	repo := reviewedRepo{t: t, dir: repoWithToolDirective(t)}
	followAdvice(t, run(t, repo.dir, "go", "generate", "./..."))
	repo.git("init", "--initial-branch=main")
	repo.first = repo.commit(nil)
	return repo
}

func (r reviewedRepo) git(args ...string) string {
	r.t.Helper()
	git := []string{"env", "GIT_CONFIG_GLOBAL=/dev/null", "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	return strings.TrimSpace(run(r.t, r.dir, append(git, args...)...))
}

// commit takes pairs of a file's name and its new content, and returns the commit.
func (r reviewedRepo) commit(files []string) string {
	r.t.Helper()
	plant(r.t, r.dir, files...)
	r.git("add", "--all")
	r.git("commit", "--allow-empty", "--message=Change")
	return r.git("rev-parse", "HEAD")
}

// history has what the base branch changes before and after a pull request is opened, and what that changes.
type history struct{ before, after, pullRequest []string }

// checkOut returns a clone at the merge commit that GitHub would make, and the base branch as it was at the opening.
func (r reviewedRepo) checkOut(h history, step workflowStep) (checkout, baseSHA string) {
	r.t.Helper()
	r.git("checkout", "-B", "main", r.first)
	baseSHA = r.commit(h.before)
	r.commit(h.after)
	r.git("checkout", "-B", "topic")
	r.commit(h.pullRequest)
	r.git("checkout", "-B", "merge", "main")
	r.git("merge", "--no-ff", "--message=Merge", "topic")
	checkout = folder(r.t)
	clone := []string{"clone", "--branch=merge", "file://" + r.dir, checkout}
	if depth := step.With["fetch-depth"]; depth != "0" {
		clone = append(clone, "--depth="+depth)
	}
	r.git(clone...)
	return checkout, baseSHA
}

func TestReviewWorkflow(t *testing.T) {
	steps := reviewSteps(t)
	compare := steps[len(steps)-1:]
	repo := newReviewedRepo(t)
	policy := contentOf(t, repo.dir, "mcp/policy.hcl")
	narrow := []string{"mcp/policy.hcl", policy}
	wide := []string{"mcp/policy.hcl", policy + `tool "delete_file" {}` + "\n"}
	accepted := []string{"wider-access"}

	for _, c := range []struct {
		name    string
		history history
		event   pullRequestEvent
		passes  bool
	}{
		{
			name:    "the base branch gets wider",
			history: history{after: wide},
			event:   pullRequestEvent{action: "synchronize"},
			passes:  true,
		},
		{
			name:    "it restores what the base branch took away",
			history: history{before: wide, after: narrow, pullRequest: wide},
			event:   pullRequestEvent{action: "synchronize"},
		},
		{
			name:    "it is wider",
			history: history{pullRequest: wide},
			event:   pullRequestEvent{action: "opened"},
		},
		{
			name:    "the label is added",
			history: history{pullRequest: wide},
			event:   pullRequestEvent{action: "labeled", label: "wider-access", labels: accepted},
			passes:  true,
		},
		{
			name:    "a push follows the label",
			history: history{pullRequest: wide},
			event:   pullRequestEvent{action: "synchronize", labels: accepted},
		},
		{
			name:    "another label follows that push",
			history: history{pullRequest: wide},
			event:   pullRequestEvent{action: "labeled", label: "docs", labels: []string{"wider-access", "docs"}},
		},
		{
			name:    "the label is removed",
			history: history{pullRequest: wide},
			event:   pullRequestEvent{action: "unlabeled", label: "wider-access"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkout, baseSHA := repo.in(t).checkOut(c.history, steps[0])
			c.event.baseSHA = baseSHA
			printed, passed := runSteps(t, checkout, c.event, compare)
			if passed != c.passes || !passed && !strings.Contains(printed, "delete_file") {
				t.Errorf("passed is %t, want %t:\n%s", passed, c.passes, printed)
			}
		})
	}

	t.Run("the label accepts no invalid policy", func(t *testing.T) {
		checkout, baseSHA := repo.in(t).checkOut(history{pullRequest: []string{"mcp/policy.hcl", policy + "typo {}\n"}}, steps[0])
		event := pullRequestEvent{action: "labeled", label: "wider-access", labels: accepted, baseSHA: baseSHA}
		if printed, passed := runSteps(t, checkout, event, compare); passed || !strings.Contains(printed, "typo") {
			t.Errorf("passed is %t:\n%s", passed, printed)
		}
	})

	t.Run("it runs the suite", func(t *testing.T) {
		checkout, baseSHA := repo.in(t).checkOut(history{}, steps[0])
		printed, passed := runSteps(t, checkout, pullRequestEvent{action: "opened", baseSHA: baseSHA}, steps)
		if !passed || !regexp.MustCompile(`(?m)^ok\s+example.com/style/mcp/cmd/style-dev`).MatchString(printed) {
			t.Errorf("passed is %t:\n%s", passed, printed)
		}
	})

	t.Run("a handler goes round the guard", func(t *testing.T) {
		handler := []string{"mcp/handlers/secret.go", "package handlers\n\nimport \"os\"\n\nvar secret, _ = os.ReadFile(\".env\")\n"}
		checkout, baseSHA := repo.in(t).checkOut(history{pullRequest: handler}, steps[0])
		printed, passed := runSteps(t, checkout, pullRequestEvent{action: "opened", baseSHA: baseSHA}, steps)
		if passed || !strings.Contains(printed, "os.ReadFile") {
			t.Errorf("passed is %t:\n%s", passed, printed)
		}
	})
}

// in returns the repository for use in a subtest.
func (r reviewedRepo) in(t *testing.T) reviewedRepo {
	r.t = t
	return r
}
