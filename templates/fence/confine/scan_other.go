//go:build !linux

package confine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// Scan fails, since only Linux has a sandbox that needs one.
func (Folder) Scan(context.Context, []string) (*Scan, error) { return nil, errors.ErrUnsupported }

// AwaitClock does nothing, since there is no scan.
func (*Scan) AwaitClock() {}

// HasAttributesOf reports false, since there is no scan.
func (*Scan) HasAttributesOf(string, *os.File) bool { return false }

func changeTime(info fs.FileInfo) time.Time { return info.ModTime() }
