//go:build !linux

package stage

import (
	"errors"
	"io/fs"
)

// Only Linux has overlays. Elsewhere the first of these functions that is called fails.

func isOpaque(string) (bool, error)               { return false, errors.ErrUnsupported }
func settableAttributes(string) ([]string, error) { return nil, errors.ErrUnsupported }
func removeOverlayAttributes(string) error        { return errors.ErrUnsupported }

func isWhiteout(fs.FileInfo) bool { return false }
func ownerOf(fs.FileInfo) owner   { return owner{} }
func linkCount(fs.FileInfo) int   { return 1 }
