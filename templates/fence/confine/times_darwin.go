package confine

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

func timesOf(_ *os.Root, _ string, info fs.FileInfo) Times {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return Times{}
	}
	return Times{Created: time.Unix(stat.Birthtimespec.Unix()), Accessed: time.Unix(stat.Atimespec.Unix())}
}
