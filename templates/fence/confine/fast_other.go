//go:build !linux

package confine

import (
	"errors"
	"io/fs"
	"os"
)

// fastDisk exists only on Linux. Elsewhere openFastDisk returns nil, so no method is ever called.
type fastDisk struct{}

func openFastDisk(*os.Root) *fastDisk { return nil }

func (*fastDisk) close()                                        {}
func (*fastDisk) typeWithoutLinks(string) (fs.FileMode, bool)   { return 0, false }
func (*fastDisk) identify(string) (fileID, error)               { return fileID{}, errors.ErrUnsupported }
func (*fastDisk) openFile(string) (*Content, error)             { return nil, errors.ErrUnsupported }
func (*fastDisk) list(string, func(int) error) ([]Entry, error) { return nil, errors.ErrUnsupported }
