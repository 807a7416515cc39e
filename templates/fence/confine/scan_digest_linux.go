package confine

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// The digest of a scan is a sum of hashes, so it does not depend on the order in which folders are listed.

// digestSeed is random, so nobody can choose names whose hashes cancel out.
var digestSeed = maphash.MakeSeed()

// digestOfFolder hashes which folder has a path.
func digestOfFolder(relative string, id fileID) uint64 {
	type folder struct {
		relative string
		id       fileID
	}
	return maphash.Comparable(digestSeed, folder{relative: relative, id: id})
}

// digestOfHidden hashes that a path is hidden. Its folder's listing does not tell that,
// since a denied entry that is gone by the end of the scan is listed and not hidden.
func digestOfHidden(relative string) uint64 { return maphash.String(digestSeed, relative) }

// digestOfEntries hashes the name and the inode in each of a folder's linux_dirent64 records.
func digestOfEntries(folder fileID, records []byte) (sum uint64) {
	type entry struct {
		folder      fileID
		name, inode uint64
	}
	for len(records) > 0 {
		length := binary.NativeEndian.Uint16(records[lengthOffset:])
		name, _, _ := bytes.Cut(records[nameOffset:length], []byte{0})
		listed := entry{folder: folder, name: maphash.Bytes(digestSeed, name), inode: binary.NativeEndian.Uint64(records)}
		sum += maphash.Comparable(digestSeed, listed)
		records = records[length:]
	}
	return sum
}
