package memory

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// An exception such as "!*/" frees only folders. The guard cannot see into a
// database, and admits a path there if a folder may have it. The functions here
// check it again as the kind that it turns out to be.

// find looks up a path that the client sent. Unless a folder has the name, it is
// checked as a file's, so the answer does not tell whether a denied file exists.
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

// stat is Stat, for which a missing name is no error.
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

// checkAs refuses an access that the policy forbids for an entry of that kind.
func checkAs(kind fs.FileMode, path policy.Path, access policy.Access) error {
	if refusal := asKind(kind, path).Check(access); refusal != nil {
		return refusal
	}
	return nil
}

func asKind(kind fs.FileMode, path policy.Path) policy.Path {
	if kind.IsDir() {
		return path.AsFolder()
	}
	return path.AsFile()
}

// descend returns the path of an entry below a folder. It is not checked.
func descend(folder policy.Path, entry Entry) policy.Path {
	for name := range strings.SplitSeq(entry.Path, "/") {
		folder = folder.Child(name)
	}
	return asKind(entry.Type, folder)
}
