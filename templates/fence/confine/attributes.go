//go:build linux || darwin

package confine

import (
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// accessList is where Linux keeps a file's ACL. The group's bits in the mode are
// then only its mask, so losing it would give the group all that anyone had.
const accessList = "system.posix_acl_access"

// boundToContent are the attributes that vouch for the old bytes.
var boundToContent = []string{"security.capability", "security.ima", "security.evm"}

// keepAttributes copies the extended attributes that the file system and the server's rights allow.
func keepAttributes(to, from *os.File) error {
	source, target := int(from.Fd()), int(to.Fd())
	_ = unix.Fremovexattr(target, accessList) // fails unless the folder has handed one down
	names := attribute(func(buffer []byte) (int, error) { return unix.Flistxattr(source, buffer) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name == "" || slices.Contains(boundToContent, name) {
			continue
		}
		value := attribute(func(buffer []byte) (int, error) { return unix.Fgetxattr(source, name, buffer) })
		if value == nil {
			continue
		}
		if err := unix.Fsetxattr(target, name, value, 0); errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
			return err
		}
	}
	return nil
}

// attribute asks for the size and then the bytes. It returns nil if they cannot be had.
func attribute(get func([]byte) (int, error)) []byte {
	size, err := get(nil)
	if err != nil {
		return nil
	}
	buffer := make([]byte, size)
	if size > 0 {
		if size, err = get(buffer); err != nil {
			return nil
		}
	}
	return buffer[:size]
}
