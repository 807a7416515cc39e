//go:build !windows

package guard

import "os"

// openToAppend opens or creates a log that only its owner can read.
func openToAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
