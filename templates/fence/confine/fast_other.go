//go:build !linux

package confine

import (
	"errors"
	"io/fs"
	"os"
)

// fastDisk exists only on Linux.
type fastDisk struct{}

func openFastDisk(*os.Root) *fastDisk                { return nil }
func (*fastDisk) close()                             {}
func (*fastDisk) plain(string) (fs.FileMode, bool)   { return 0, false }
func (*fastDisk) open(string) (*Content, error)      { return nil, errors.ErrUnsupported }
func renameExclusive(int, string, int, string) error { return errors.ErrUnsupported }
func (*original) hold() (release func())             { return func() {} }

func (*fastDisk) list(string, func(int) error) ([]Entry, error) { return nil, errors.ErrUnsupported }
