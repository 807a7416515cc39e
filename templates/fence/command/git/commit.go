package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func commit(ctx context.Context, r *repository) (string, error) {
	message := r.call.Arg("message").Text()
	if strings.TrimSpace(message) == "" {
		return "", errors.New("the commit message is empty")
	}
	if r.unfinished(ctx) == "rebase" {
		return "", refuse(policy.ReasonExec, "a rebase is in progress, and a new commit would replace the author and message of the one that it stopped at",
			"Leave the changes staged, and ask the user to continue the rebase.")
	}
	if r.settings.isTrue("commit.gpgsign") {
		return "", refuse(policy.ReasonExec, "commits must be signed here (commit.gpgSign), and the git tools run no program to sign with",
			"Leave the changes staged, and ask the user to commit them.")
	}
	if r.hasRef(ctx, "MERGE_AUTOSTASH") {
		return "", refuse(policy.ReasonExec, "the merge in progress has stashed changes, which git would have to put back after the commit",
			"Leave the changes staged, and ask the user to commit them.")
	}
	staged, err := r.staged(ctx, noRenames)
	if err != nil {
		return "", err
	}
	if _, hidden := r.splitHidden(staged); len(hidden) > 0 {
		cause := fmt.Sprintf("the commit would hold changes to %s, which the policy denies or which are outside the root", r.list(namesOf(hidden)))
		return "", refuse(policy.ReasonPath, cause, "Ask the user to commit or unstage those.")
	}
	if len(staged) == 0 && !r.has("MERGE_HEAD") {
		return "", errors.New("nothing is staged, so there is nothing to commit")
	}

	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if _, err := r.line(ctx, "var", role); exitedWith(err, statusFatal) {
			return "", errors.New("git does not know the user's name and address; ask the user to set user.name and user.email with git config")
		}
	}
	_, err = r.output(ctx, command.Process{
		Args:  []string{"commit", "--quiet", "--no-verify", "--no-gpg-sign", "--cleanup=whitespace", "--file=-"},
		Stdin: strings.NewReader(message),
	})
	if err != nil {
		return "", err
	}
	id, err := r.objectOf(ctx, "HEAD")
	return "Changes committed successfully with hash " + id, err
}
