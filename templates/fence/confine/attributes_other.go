//go:build !linux && !darwin

package confine

import "os"

func keepAttributes(_, _ *os.File) error { return nil }
