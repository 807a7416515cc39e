package confine

import "io/fs"

// linkCount returns 0, since a file's description does not say here how many names it has.
func linkCount(fs.FileInfo) int { return 0 }

func haveOneOwner(_, _ fs.FileInfo) bool { return false }
