package git

import (
	"context"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// unstage serves git_reset. It puts back the index's entries one by one, and leaves those of denied files as they are.
func unstage(ctx context.Context, r *repository) (string, error) {
	// The next commit would still finish that work, and so drop its changes without a word.
	if unfinished := r.unfinished(ctx); unfinished != "" {
		return "", refuse(policy.ReasonExec, "a "+unfinished+" is in progress, whose changes a reset would lose", "Finish it, or ask the user to abort it.")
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
	shown, hidden := r.divide(changes)
	// Git would remove a hidden entry to make room for a file above or below it.
	holdsHidden := namesBelow(shown, hidden)
	belowHidden := map[string]bool{}
	for _, below := range namesBelow(hidden, shown) {
		for _, name := range below {
			belowHidden[name] = true
		}
	}
	var entries []string
	for _, c := range shown {
		displacesHidden := c.oldMode != modeAbsent && (len(holdsHidden[c.name]) > 0 || belowHidden[c.name])
		if !displacesHidden {
			entries = append(entries, fmt.Sprintf("%s %s\t%s", c.oldMode, c.oldObject, c.name))
		}
	}
	if _, err := r.feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	if len(entries) < len(changes) {
		return "Staged changes reset, except those that involve a file which is denied or outside the root. Only the user can unstage those.", nil
	}
	return "All staged changes reset", nil
}
