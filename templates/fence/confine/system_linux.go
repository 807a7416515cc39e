package confine

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func timesOf(folder *os.Root, name string, info fs.FileInfo) (times Times) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		times.Accessed = time.Unix(stat.Atim.Unix())
	}
	handle, err := folder.Open(".")
	if err != nil {
		return times
	}
	defer handle.Close()
	var stat unix.Statx_t
	if unix.Statx(int(handle.Fd()), name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat) == nil && stat.Mask&unix.STATX_BTIME != 0 {
		times.Created = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
	}
	return times
}
