//go:build unix && !linux

package confine

import "errors"

// checkNotFixed leaves it to the removal to find a mount point or a locked file.
func checkNotFixed(entryRef) error { return nil }

// renameExclusive is implemented only on Linux.
func renameExclusive(int, string, int, string) error { return errors.ErrUnsupported }
