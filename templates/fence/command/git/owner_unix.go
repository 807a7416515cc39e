//go:build unix

package git

import "syscall"

// haveOneOwner reports whether two entries exist and belong to the same user.
func haveOneOwner(first, second string) bool {
	var a, b syscall.Stat_t
	return syscall.Lstat(first, &a) == nil && syscall.Lstat(second, &b) == nil && a.Uid == b.Uid
}
