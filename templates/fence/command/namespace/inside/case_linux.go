package inside

import (
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// caseError says that a mask could be passed by spelling its name in another letter case.
type caseError struct{}

func (caseError) Error() string {
	return "it ignores letter case, so a hidden file would open under another name"
}

// caseChecker looks for names that open in another letter case. Some file systems decide that folder by folder.
type caseChecker struct {
	// exists and names look at the root. Their paths start there.
	exists func(entry string) bool
	names  func(folder string) ([]string, error)
	// checked holds the entries that have passed, with the folders around them.
	checked map[string]bool
	// listings holds the names in the folders that had to be listed.
	listings map[string]map[string]bool
}

func newCaseChecker(root int) *caseChecker {
	return &caseChecker{
		exists: func(entry string) bool {
			_, err := lstat(root, entry)
			return err == nil
		},
		names:    func(folder string) ([]string, error) { return listNames(root, folder) },
		checked:  map[string]bool{},
		listings: map[string]map[string]bool{},
	}
}

// check returns a caseError if an entry, or a folder around it, opens under a name that is not listed.
func (c *caseChecker) check(entry string) error {
	for ; entry != "." && !c.checked[entry]; entry = path.Dir(entry) {
		c.checked[entry] = true
		folder := path.Dir(entry)
		name := path.Base(entry)
		other := otherCase(name)
		if other == name || !c.exists(path.Join(folder, other)) {
			continue
		}
		listed, err := c.list(folder)
		if err != nil {
			return err
		}
		// A name that the host removed meanwhile is not listed either, so each is looked up again.
		opensUnlisted := func(name string) bool { return !listed[name] && c.exists(path.Join(folder, name)) }
		if opensUnlisted(other) || opensUnlisted(name) {
			return caseError{}
		}
	}
	return nil
}

func (c *caseChecker) list(folder string) (map[string]bool, error) {
	if c.listings[folder] != nil {
		return c.listings[folder], nil
	}
	names, err := c.names(folder)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return nil, os.NewSyscallError("readdir", err)
	}
	listed := make(map[string]bool, len(names))
	for _, name := range names {
		listed[name] = true
	}
	c.listings[folder] = listed
	return listed, nil
}

// otherCase changes the case of a name's first ASCII letter, since some file systems fold
// no others. If the name has none, it changes that of all its letters.
func otherCase(name string) string {
	const caseBit = 'a' - 'A'
	swapped := []byte(name)
	for i, char := range swapped {
		if lower := char | caseBit; 'a' <= lower && lower <= 'z' {
			swapped[i] ^= caseBit
			return string(swapped)
		}
	}
	if upper := strings.ToUpper(name); upper != name {
		return upper
	}
	return strings.ToLower(name)
}
