package state

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// os.RemoveAll is of no use for a stash. A command can leave folders that nobody may
// list, and more levels of them than a process may have files open.

const (
	// maxOpenDepth is how many levels of a tree a removal keeps open.
	maxOpenDepth = 32
	// maxLiftedPrefix keeps the name of a lifted folder within what a file system allows.
	maxLiftedPrefix = 128
)

// removal empties a stash. It enters no link.
type removal struct {
	top *os.Root
	// current is one of the names to remove. A lifted folder is named after it, so that a sweep knows it too.
	current string
	// lifted are the names under which deep folders have been moved to the top, to be removed from there.
	lifted []string
}

// removeContent removes all in the folder but the kept names. It goes on after an error, and returns the first.
func removeContent(top *os.Root, kept map[string]bool) error {
	names, err := readNames(top, 0)
	return cmp.Or(err, removeNames(top, without(names, kept)))
}

// without removes the kept names from a list.
func without(names []string, kept map[string]bool) []string {
	return slices.DeleteFunc(names, func(name string) bool { return kept[name] })
}

// removeNames removes entries of the folder, with all that they hold. It goes on after an error, and returns the first.
func removeNames(top *os.Root, names []string) (err error) {
	r := removal{top: top}
	for _, name := range names {
		r.current = name
		err = cmp.Or(err, r.remove(top, name, name, 1))
	}
	for len(r.lifted) > 0 {
		name := r.lifted[0]
		r.lifted = r.lifted[1:]
		err = cmp.Or(err, r.remove(top, name, name, 1))
	}
	return err
}

// remove removes an entry of parent, whose path from the top is path.
func (r *removal) remove(parent *os.Root, name, path string, depth int) error {
	removeErr := ignoreMissing(parent.Remove(name))
	if removeErr == nil {
		return nil
	}
	info, err := parent.Lstat(name)
	if err != nil || !info.IsDir() {
		return removeErr
	}
	const allRights fs.FileMode = 0o700
	if info.Mode()&allRights != allRights {
		_ = parent.Chmod(name, allRights) // if it matters, the next step fails too
	}
	if depth > maxOpenDepth {
		lifted := r.current[:min(len(r.current), maxLiftedPrefix)] + "-deep-" + rand.Text()
		r.lifted = append(r.lifted, lifted)
		return r.top.Rename(path, lifted)
	}
	folder, err := confine.OpenSubfolder(parent, name)
	if err != nil {
		return ignoreMissing(err)
	}
	names, err := readNames(folder, 0)
	for _, inner := range names {
		err = cmp.Or(err, r.remove(folder, inner, path+"/"+inner, depth+1))
	}
	folder.Close()
	return ignoreMissing(cmp.Or(err, parent.Remove(name)))
}

// readNames returns up to limit names in the folder, or all of them if limit is 0.
func readNames(folder *os.Root, limit int) ([]string, error) {
	file, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

// removalWait is how long a caller waits for a removal.
const removalWait = 250 * time.Millisecond

// waitBriefly starts a removal, and leaves it to the background if it takes long.
// If the process ends first, a later sweep finishes it.
func waitBriefly(remove func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		remove()
	}()
	select {
	case <-done:
	case <-time.After(removalWait):
	}
}
