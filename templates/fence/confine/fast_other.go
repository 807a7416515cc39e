//go:build !linux

package confine

import (
	"errors"
	"os"
)

// fastDisk exists only on Linux.
type fastDisk struct{}

func openFastDisk(*os.Root) *fastDisk                { return nil }
func (*fastDisk) close()                             {}
func (*fastDisk) isPlain(string) bool                { return false }
func (*fastDisk) open(string) (*Content, error)      { return nil, errors.ErrUnsupported }
func (*fastDisk) list(string) ([]Entry, error)       { return nil, errors.ErrUnsupported }
func renameExclusive(int, string, int, string) error { return errors.ErrUnsupported }
