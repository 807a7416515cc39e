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

// boundToContent are the attributes that hold only for the old content, and are not copied.
var boundToContent = []string{"security.capability", "security.ima", "security.evm"}

// copyAttributes copies the extended attributes that the file system and the server's rights allow.
func copyAttributes(to, from *os.File) error {
	source := int(from.Fd())
	target := int(to.Fd())
	// The new file may have inherited an ACL from its folder that the old one lacks. If it has none, this fails.
	_ = unix.Fremovexattr(target, accessList)
	names := readAttribute(func(buffer []byte) (int, error) { return unix.Flistxattr(source, buffer) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name == "" || slices.Contains(boundToContent, name) {
			continue
		}
		value := readAttribute(func(buffer []byte) (int, error) { return unix.Fgetxattr(source, name, buffer) })
		if value == nil {
			continue
		}
		// An attribute that the server may not set is left out, but a full disk fails the write.
		err := unix.Fsetxattr(target, name, value, 0)
		if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
			return err
		}
	}
	return nil
}

// readAttribute calls get once for the size, and once for the bytes. It returns nil if either call fails.
func readAttribute(get func([]byte) (int, error)) []byte {
	size, err := get(nil)
	if err != nil {
		return nil
	}
	buffer := make([]byte, size)
	if size > 0 {
		size, err = get(buffer)
		if err != nil {
			return nil
		}
	}
	return buffer[:size]
}
