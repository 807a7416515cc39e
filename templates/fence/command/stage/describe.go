package stage

import (
	"fmt"
	"io/fs"
	"os"
)

// These functions describe what a change brings besides a file's lines. Each part of a result starts with a comma.

// describeAdded describes a new entry.
func (c *Changes) describeAdded(relative string, info fs.FileInfo) (string, error) {
	attributes, err := c.describeAttributes(relative)
	return ", mode " + info.Mode().String() + describeHardLinks(info) + attributes, err
}

// describeModified describes how a staged file differs from the real one.
func (c *Changes) describeModified(relative string, info, old fs.FileInfo) (string, error) {
	detail := describeModes(old.Mode(), info.Mode())
	if ownerOf(old) != ownerOf(info) {
		detail += fmt.Sprintf(", owner %s to %s", ownerOf(old), ownerOf(info))
	}
	detail += describeHardLinks(info)
	file, err := os.Open(c.hostPath(relative))
	if err != nil {
		// The attributes of an unreadable file cannot be compared, but their names can be listed.
		attributes, err := c.describeAttributes(relative)
		return detail + attributes, err
	}
	defer file.Close()
	if !c.Scan.HasAttributesOf(relative, file) {
		detail += ", with other extended attributes"
	}
	return detail, nil
}

// describeAttributes names the extended attributes of a staged entry. An access list is one of them.
func (c *Changes) describeAttributes(relative string) (string, error) {
	names, err := settableAttributes(c.hostPath(relative))
	if len(names) == 0 {
		return "", err
	}
	return fmt.Sprintf(", with the extended attributes %q", names), nil
}

func describeModes(before, after fs.FileMode) string {
	if before == after {
		return ""
	}
	return fmt.Sprintf(", mode %s to %s", before, after)
}

func describeHardLinks(info fs.FileInfo) string {
	if info.IsDir() || linkCount(info) == 1 {
		return ""
	}
	return fmt.Sprintf(", one of %d hard links", linkCount(info))
}

// owner is the user and the group of an entry.
type owner struct{ user, group uint32 }

func (o owner) String() string { return fmt.Sprintf("%d:%d", o.user, o.group) }
