package git

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// branchFolder starts the full name of every local branch.
const branchFolder = "refs/heads/"

func listBranches(ctx context.Context, r *repository) (string, error) {
	args := []string{"branch", "--list", "--no-color", "--no-column"}
	switch r.call.Arg("branch_type").Text() {
	case "remote":
		args = append(args, "--remotes")
	case "all":
		args = append(args, "--all")
	}
	for _, filter := range []struct{ param, option string }{
		{param: "contains", option: "--contains="},
		{param: "not_contains", option: "--no-contains="},
	} {
		revision := r.call.Arg(filter.param).Text()
		if revision == "" {
			continue
		}
		id, err := r.commitOf(ctx, revision)
		if err != nil {
			return "", err
		}
		args = append(args, filter.option+id)
	}
	branches, err := r.text(ctx, "", "Narrow the list with contains or not_contains.", args)
	return cmp.Or(branches, "No branches\n"), err
}

// createBranch writes one ref. "git branch" would also set up tracking, which is configuration.
func createBranch(ctx context.Context, r *repository) (string, error) {
	name := r.call.Arg("branch_name").Text()
	existing, err := r.branchTip(ctx, name)
	if err != nil {
		return "", err
	}
	if existing != "" {
		return "", fmt.Errorf("a branch named %q exists already", name)
	}
	base := cmp.Or(r.call.Arg("base_branch").Text(), "HEAD")
	id, err := r.commitOf(ctx, base)
	if err != nil {
		return "", err
	}
	// The empty old value makes git fail if the branch has appeared meanwhile.
	if _, err := r.line(ctx, "update-ref", "-m", "branch: Created from "+base, branchFolder+name, id, ""); err != nil {
		return "", err
	}
	return fmt.Sprintf("Created branch '%s' from '%s'", name, base), nil
}

// branchTip returns the commit of a local branch, or "" if there is no such branch. It refuses a name that no branch may have.
func (r *repository) branchTip(ctx context.Context, name string) (string, error) {
	_, err := r.line(ctx, "check-ref-format", branchFolder+name)
	// Git takes these two names for the current commit, wherever it could mean the branch.
	if exitedWith(err, statusNo) || name == "HEAD" || name == "@" {
		return "", refuse(policy.ReasonArgument, fmt.Sprintf("%q is no valid name for a branch", name), "Use one such as fix/login.")
	}
	if err != nil {
		return "", err
	}
	// Unlike rev-parse, show-ref does not also try the name under refs/tags and elsewhere.
	_, err = r.line(ctx, "show-ref", "--verify", "--quiet", branchFolder+name)
	if exitedWith(err, statusNo) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return r.line(ctx, "show-ref", "--verify", "--hash", branchFolder+name)
}
