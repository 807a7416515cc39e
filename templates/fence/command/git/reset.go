package git

import (
	"context"
	"maps"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// unstage serves git_reset. It leaves the staged changes of denied files as they are.
func unstage(ctx context.Context, r *repository) (string, error) {
	// The next commit would still finish that work, and so drop its changes without a word.
	if unfinished := r.unfinished(ctx); unfinished != "" {
		return "", refuse(policy.ReasonExec, "a "+unfinished+" is in progress, whose changes a reset would lose", "Leave them staged, or ask the user to abort it.")
	}
	head, err := r.commitOrEmpty(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	// Unlike inIndex, this comparison also lists a file that the user has only marked for adding.
	changes, err := r.compare(ctx, comparison{"diff-index", "--cached", head}, noRenames)
	if err != nil {
		return "", err
	}
	shown, hidden := r.splitHidden(changes)
	pathspecs := []string{r.names.pathspec()}
	// Git would also remove a hidden entry to make room for a file above it.
	for _, name := range slices.AppendSeq(namesOf(hidden), maps.Keys(namesBelow(shown, hidden))) {
		pathspecs = append(pathspecs, excluding(name))
	}
	if _, err := r.feed(ctx, pathspecs, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", head); err != nil {
		return "", err
	}
	if len(hidden) > 0 {
		return "Staged changes reset, except those that involve a file which is denied or outside the root. Only the user can unstage those.", nil
	}
	return "All staged changes reset", nil
}
