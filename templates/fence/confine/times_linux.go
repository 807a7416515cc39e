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
	file, err := folder.Open(".")
	if err != nil {
		return times
	}
	defer file.Close()
	var stat unix.Statx_t
	err = unix.Statx(int(file.Fd()), name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err == nil && stat.Mask&unix.STATX_BTIME != 0 {
		times.Created = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
	}
	return times
}
