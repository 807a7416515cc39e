//go:build unix

package confine

import (
	"io/fs"
	"syscall"
)

// linkCount returns how many names a file has, or 0 if that is not known.
func linkCount(info fs.FileInfo) int {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return 0
	}
	return int(stat.Nlink)
}

// haveOneOwner reports whether two entries have the same user and the same group.
func haveOneOwner(a, b fs.FileInfo) bool {
	statA, okA := a.Sys().(*syscall.Stat_t)
	statB, okB := b.Sys().(*syscall.Stat_t)
	return okA && okB && statA.Uid == statB.Uid && statA.Gid == statB.Gid
}
