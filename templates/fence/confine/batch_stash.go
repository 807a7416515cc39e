package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// StashFolder holds the stashes of a place that is not on the state folder's mount. It lies at the place's top.
const StashFolder = policy.TempPrefix + "-state"

// Stash is a folder on a place's own mount, where entries wait to enter the place or are kept after they left it.
type Stash struct {
	Root *os.Root
	// Dir is its host path, which holds no link.
	Dir string
	// InRoot is set if it lies in a StashFolder. Its content is then trusted only after a check of its digest.
	InRoot bool
	// Prefix starts each result of NewName. It is set where several calls share one stash.
	Prefix string

	// named counts the results of NewName.
	named atomic.Int64
}

// NewName returns an unused name at the top of the stash, for something that is to be kept.
func (s *Stash) NewName() string { return s.nameAt(s.named.Add(1)) }

// Names returns all that NewName has returned.
func (s *Stash) Names() []string {
	var names []string
	for i := range s.named.Load() {
		names = append(names, s.nameAt(i+1))
	}
	return names
}

func (s *Stash) nameAt(number int64) string {
	return s.Prefix + keptPrefix + strconv.FormatInt(number, 10)
}

const keptPrefix = "kept-"

// isKeptName reports whether a path in a stash is in something that is kept.
func isKeptName(relative string) bool {
	top, _, _ := strings.Cut(relative, "/")
	return strings.Contains(top, keptPrefix)
}

// SharesMountWith reports whether entries can be renamed between the place and another open folder.
func (f Folder) SharesMountWith(other *os.Root) (bool, error) {
	d := f.disk()
	if d.unavailable != nil {
		return false, d.unavailable
	}
	shared, err := onOneMount(d.root, other)
	return shared, f.fail(err)
}

// OpenStashFolder opens the place's StashFolder, and makes it if it is missing. The caller closes it.
func (f Folder) OpenStashFolder() (*os.Root, error) {
	if refusal := f.path.Check(policy.Read); refusal != nil {
		return nil, refusal
	}
	folder, err := f.disk().descend(StashFolder, func(top *os.Root, name string) (*os.Root, error) {
		opened, err := openOrMakeFolder(top, name)
		return opened, missingUnlessLink(top, name, err)
	})
	if errors.Is(err, errLink) {
		err = errors.New("it is a link; ask the user to remove it")
	}
	if err != nil {
		return nil, fmt.Errorf("%q cannot be used: %w", policy.Join(f.Name(), StashFolder), withoutPaths(err))
	}
	return folder, nil
}

// OpenSubfolder opens one entry of parent, which must be a folder and not a link to one.
func OpenSubfolder(parent *os.Root, name string) (*os.Root, error) {
	folder, err := openFolder(parent, name)
	return folder, missingUnlessLink(parent, name, err)
}

// missingUnlessLink corrects the error for a folder that another call removed while it was opened, which is errLink.
func missingUnlessLink(parent *os.Root, name string, err error) error {
	if !errors.Is(err, errLink) {
		return err
	}
	if info, err := parent.Lstat(name); err == nil && typeOf(info) == fs.ModeSymlink {
		return errLink
	}
	return fs.ErrNotExist
}

// isInRoot reports whether the stash at dir lies in a StashFolder.
func isInRoot(dir string) bool { return filepath.Base(filepath.Dir(dir)) == StashFolder }
