package git

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkNoFilter refuses files that the user's own git would pass through a filter. Without it,
// what is stored would be wrong: a large file in place of its pointer, or plain text in place of a cipher.
// The options and the runner's variables say where git reads the attributes.
func (r *repository) checkNoFilter(ctx context.Context, git runner, files []string, options ...string) error {
	fields, err := git.feed(ctx, files, slices.Concat([]string{"check-attr", "--stdin", "-z"}, options, []string{"filter"})...)
	if err != nil {
		return err
	}
	// Each file has three fields: its name, the attribute's name, and the value.
	if len(fields) != 3*len(files) {
		return errUnexpectedOutput
	}
	var filtered []string
	var filter string
	for entry := range slices.Chunk(fields, 3) {
		name := entry[0]
		value := entry[2]
		// Git LFS is needed also on a machine that does not have it.
		if value == "lfs" || r.settings.hasFilter(value) {
			filtered = append(filtered, name)
			filter = value
		}
	}
	if len(filtered) == 0 {
		return nil
	}
	cause := fmt.Sprintf("the git tools run no filter, and the filter %q is needed for %s, so nothing was changed", filter, r.list(filtered))
	return refuse(policy.ReasonExec, cause, "Leave those files to the user.")
}
