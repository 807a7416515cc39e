package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// StashFolder holds the stashes of a place that is not on the state folder's mount. It lies at the place's top.
const StashFolder = confine.StashFolder

// Stash is a folder on a place's own mount, where entries wait to enter the place or are kept after they left it.
type Stash = confine.Stash

// A StashFolder has this file, so that git does not see it.
const (
	ignoreFile = ".gitignore"
	ignoreAll  = "*\n"
)

// heldStash is a stash that this process has open.
type heldStash struct {
	*Stash
	// holder is the folder that holds it.
	holder *os.Root
	// lock is the stash's folder. While it is locked, no sweep removes the stash.
	lock *os.File
}

// newStashName names the transaction and the state folder, so that a sweep can tell whether the stash is needed.
func (s *State) newStashName(id string) string { return id + "-" + s.tag + "-" + rand.Text() }

// idOfStash returns the ID that starts the name of a stash, or a name in a shared one.
func idOfStash(name string) (id string, found bool) {
	id, _, found = strings.Cut(name, "-")
	return id, found && isID(id)
}

// makeStash makes and locks a stash for the place. If shares is set, it joins the shared one where it can.
func (s *State) makeStash(f confine.Folder, id string, shares bool) (*heldStash, error) {
	return retryMaking(f, func() (*heldStash, error) {
		held, err := s.tryMakeStash(f, id, shares)
		if errors.Is(err, errCannotShare) {
			return s.tryMakeStash(f, id, false)
		}
		return held, err
	})
}

// retryMaking calls try until it has made a stash for the place. Its error is fit for a client.
func retryMaking(f confine.Folder, try func() (*heldStash, error)) (*heldStash, error) {
	// Another server can remove an empty StashFolder, or a stash that is not locked yet.
	// A busy one wins most of these races, so that twenty attempts in a row can fail.
	const attempts = 256
	var err error
	for range attempts {
		var held *heldStash
		held, err = try()
		if err == nil {
			return held, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return nil, refusal
	}
	return nil, fmt.Errorf("no folder could be made to hold the changes to %q: %w", f.Name(), withoutPaths(err))
}

func (s *State) tryMakeStash(f confine.Folder, id string, shares bool) (*heldStash, error) {
	// makeIn takes over a folder of stashes, and closes it on an error.
	makeIn := func(holder *os.Root, holderDir string) (*heldStash, error) {
		if shares {
			return s.joinSharedStash(holder, holderDir, id)
		}
		return makeStashIn(holder, filepath.Join(holderDir, s.newStashName(id)))
	}
	stashes, err := s.openFolder(stashesFolder)
	if err != nil {
		return nil, err
	}
	onOneMount, err := f.SharesMountWith(stashes)
	if err == nil && onOneMount {
		return makeIn(stashes, filepath.Join(s.dir, stashesFolder))
	}
	stashes.Close()
	if err != nil {
		return nil, err
	}

	holder, err := f.OpenStashFolder()
	if err != nil {
		return nil, err
	}
	holderDir := filepath.Join(f.Location().Place, StashFolder)
	var held *heldStash
	unlock := lockBriefly(holder)
	err = hideFromGit(holder)
	if err == nil {
		held, err = makeIn(holder, holderDir)
	} else {
		holder.Close()
	}
	unlock()
	if err != nil {
		removeIfEmpty(holderDir)
	}
	return held, err
}

// makeStashIn makes the stash at dir, whose parent is holder. It takes over holder, and closes it on an error.
func makeStashIn(holder *os.Root, dir string) (*heldStash, error) {
	name := filepath.Base(dir)
	if err := holder.Mkdir(name, 0o700); err != nil {
		holder.Close()
		return nil, err
	}
	held, err := holdStash(holder, dir)
	if err != nil {
		return nil, err
	}
	if errors.Is(tryLock(held.lock), errLocked) || !hasName(holder, name, held.lock) {
		held.release()
		return nil, fs.ErrNotExist
	}
	return held, nil
}

// holdStash opens the stash at dir, and does not lock it yet. It takes over holder, and closes it on an error.
func holdStash(holder *os.Root, dir string) (*heldStash, error) {
	root, err := confine.OpenSubfolder(holder, filepath.Base(dir))
	if err != nil {
		holder.Close()
		return nil, err
	}
	lock, err := root.Open(".")
	if err != nil {
		root.Close()
		holder.Close()
		return nil, err
	}
	inRoot := filepath.Base(filepath.Dir(dir)) == StashFolder
	return &heldStash{Stash: &Stash{Root: root, Dir: dir, InRoot: inRoot}, holder: holder, lock: lock}, nil
}

// hideFromGit gives a StashFolder its ignore file. It replaces anything else that has the name, and follows no link.
func hideFromGit(holder *os.Root) error {
	info, err := holder.Lstat(ignoreFile)
	if err == nil && info.Mode().IsRegular() && info.Size() == int64(len(ignoreAll)) {
		text, err := holder.ReadFile(ignoreFile)
		if err == nil && string(text) == ignoreAll {
			return nil
		}
	}
	if err := holder.RemoveAll(ignoreFile); err != nil {
		return err
	}
	file, err := holder.OpenFile(ignoreFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(ignoreAll)
	return err
}

func (h *heldStash) release() {
	h.lock.Close()
	h.Root.Close()
	h.holder.Close()
}

// clear removes all but the kept names. With none, it removes the stash too.
func (h *heldStash) clear(kept map[string]bool) error {
	if err := removeContent(h.Root, kept); err != nil {
		return err
	}
	if len(kept) > 0 {
		return nil
	}
	return h.removeFolder()
}

// removeFolder removes the stash, which must be empty, and its StashFolder if that holds no other.
func (h *heldStash) removeFolder() error {
	err := h.holder.Remove(filepath.Base(h.Dir))
	if h.InRoot {
		removeIfEmpty(filepath.Dir(h.Dir))
	}
	return ignoreMissing(err)
}

// openHolder opens the folder that holds stashes, and follows no link at its name.
func openHolder(dir string) (*os.Root, error) {
	// With "/." the name is opened as a folder, so a FIFO cannot block.
	top, err := os.OpenRoot(filepath.Dir(dir) + "/.")
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return confine.OpenSubfolder(top, filepath.Base(dir))
}

// holdStashAt is holdStash by the host path alone.
func holdStashAt(dir string) (*heldStash, error) {
	holder, err := openHolder(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	return holdStash(holder, dir)
}

// removeIfEmpty removes a StashFolder that holds no stash. The next stash to go tries again, so it ignores errors.
func removeIfEmpty(dir string) {
	holder, err := openHolder(dir)
	if err != nil {
		return
	}
	defer holder.Close()
	unlock := lockBriefly(holder)
	defer unlock()
	names, err := readNames(holder, 2)
	if err != nil || len(names) > 1 || (len(names) == 1 && names[0] != ignoreFile) {
		return
	}
	_ = holder.Remove(ignoreFile)
	_ = os.Remove(dir)
}

// lockBriefly locks a StashFolder, so that it does not lose its ignore file while it gains a stash.
// Others hold that lock for a few system calls, so after a second it goes ahead without.
func lockBriefly(holder *os.Root) (unlock func()) { return lockFolder(holder, time.Second) }

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
