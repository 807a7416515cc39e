package files

import (
	"context"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// ListAllowed serves list_allowed_directories.
func ListAllowed(_ context.Context, call *guard.Call) (guard.Result, error) {
	lines := []string{"Allowed directories:"}
	for _, folder := range call.Folders() {
		line := plaintext.Printable(folder.Absolute())
		if !folder.Writable {
			line += " (read-only)"
		}
		if refusal, _ := folder.Unavailable(); refusal != nil {
			line += " (unavailable)"
		}
		lines = append(lines, line)
	}
	return guard.Text(strings.Join(lines, "\n")), nil
}
