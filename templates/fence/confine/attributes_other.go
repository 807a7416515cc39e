//go:build !linux && !darwin

package confine

import "os"

// copyAttributes does nothing, since extended attributes are kept only on Linux and macOS.
func copyAttributes(_, _ *os.File) error { return nil }
