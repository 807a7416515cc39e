//go:build !linux && !darwin && !windows

package confine

import (
	"io/fs"
	"os"
)

func timesOf(*os.Root, string, fs.FileInfo) Times { return Times{} }
