package files

import (
	"context"
	"fmt"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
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
