package memory

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// An exception such as "!*/" allows a name for folders and not for files. The guard cannot
// see into a database, so it admits a path there if the path is allowed for a folder. The
// functions in this file check the path again, once the entry's type is known.

// find looks up a path that the client sent. If no folder has the name, the path is checked
// as a file's even if nothing is there, so the answer does not reveal whether a denied file exists.
func (c command) find(file confine.File) (entry Entry, found bool, err error) {
	entry, found, err = c.stat(file)
	if err != nil || entry.Type.IsDir() {
		return entry, found, err
	}
	if file.Rules().WantsFolder() {
		return Entry{}, false, nil
	}
	if err := checkAs(regularFile, file.Rules(), policy.Read); err != nil {
		return Entry{}, false, err
	}
	return entry, found, nil
}

// findExisting is like find, but fails if nothing has the name. The error is whenMissing, formatted with the name.
func (c command) findExisting(file confine.File, whenMissing string) (Entry, error) {
	entry, found, err := c.find(file)
	if err != nil {
		return Entry{}, err
	}
	if !found {
		return Entry{}, fail(whenMissing, nameOf(file))
	}
	return entry, nil
}

// stat is like Tree.Stat, but does not treat a missing entry as an error.
func (c command) stat(file confine.File) (entry Entry, found bool, err error) {
	entry, err = c.tree.Stat(file)
	if isMissing(err) {
		return Entry{}, false, nil
	}
	return entry, err == nil, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// regularFile is the Type of an Entry that is a file.
const regularFile fs.FileMode = 0

// checkAs refuses an access that the policy forbids for an entry of that type.
func checkAs(entryType fs.FileMode, path policy.Path, access policy.Access) error {
	if refusal := asType(entryType, path).Check(access); refusal != nil {
		return refusal
	}
	return nil
}

func asType(entryType fs.FileMode, path policy.Path) policy.Path {
	if entryType.IsDir() {
		return path.AsFolder()
	}
	return path.AsFile()
}

// descend returns the path of an entry below a folder. It is not checked.
func descend(folder policy.Path, entry Entry) policy.Path {
	for name := range strings.SplitSeq(entry.Path, "/") {
		folder = folder.Child(name)
	}
	return asType(entry.Type, folder)
}
