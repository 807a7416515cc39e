//go:build !linux

package confine

import "errors"

func (*fastDisk) identify(string) (fileID, error) { return fileID{}, errors.ErrUnsupported }
