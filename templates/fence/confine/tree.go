package confine

import (
	"io/fs"
	"slices"
)

// fileID tells the files of one machine apart. It is zero on Windows.
type fileID struct{ device, inode uint64 }

// version changes when an entry is replaced or written. A folder's size and
// time are left out, since they also change with the temporary files in it.
type version struct {
	id       fileID
	fileType fs.FileMode
	size     int64
	// modified is in nanoseconds, so that versions can be compared with ==.
	modified int64
}

func versionOf(info fs.FileInfo) version {
	v := version{id: idOf(info), fileType: typeOf(info)}
	if !info.IsDir() {
		v.size = info.Size()
		v.modified = info.ModTime().UnixNano()
	}
	return v
}

// tree is an entry and all below it, as a survey found them. A copy or a delete
// works from it, and so touches nothing that has not been checked.
type tree struct {
	name string
	version
	// entries are sorted by name.
	entries []tree
}

func (t tree) equal(other tree) bool {
	return t.name == other.name && t.version == other.version && slices.EqualFunc(t.entries, other.entries, tree.equal)
}

// count returns the number of entries in the tree, with its top.
func (t tree) count() int {
	total := 1
	for _, entry := range t.entries {
		total += entry.count()
	}
	return total
}
