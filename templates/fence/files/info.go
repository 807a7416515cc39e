package files

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// Info serves get_file_info.
func Info(_ context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").File()
	info, err := file.Stat()
	if err != nil {
		return guard.Result{}, err
	}
	times, err := file.Times()
	return guard.Text(fmt.Sprintf("size: %d\ncreated: %s\nmodified: %s\naccessed: %s\nisDirectory: %t\nisFile: %t\npermissions: %03o",
		info.Size(), formatTime(times.Created), formatTime(info.ModTime()), formatTime(times.Accessed),
		info.IsDir(), info.Mode().IsRegular(), uint32(info.Mode().Perm()))), err
}

// formatTime writes what JavaScript's Date does in UTC.
func formatTime(t time.Time) string {
	if t.IsZero() {
		return "unknown"
	}
	return t.UTC().Format("Mon Jan 02 2006 15:04:05") + " GMT+0000 (Coordinated Universal Time)"
}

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
