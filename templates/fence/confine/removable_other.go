//go:build unix && !linux

package confine

// checkPinned leaves it to the removal to find a mount point or a locked file.
func checkPinned(site) error { return nil }
