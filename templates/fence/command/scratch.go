package command

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// scratch is the private folder of one call: its HOME and TMPDIR. It has nothing to do with a policy's scratch roots.
type scratch string

func newScratch() (scratch, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	temp, err = filepath.EvalSymlinks(temp)
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(temp, "fence-command-")
	return scratch(folder), err
}

func (s scratch) env() []string {
	env := []string{"HOME=" + string(s), "TMPDIR=" + string(s)}
	if runtime.GOOS == "windows" {
		env = append(env, "USERPROFILE="+string(s), "TEMP="+string(s), "TMP="+string(s))
	}
	return env
}

const (
	// removeBatch is how many names of a folder are held in memory at once.
	removeBatch = 1024
	// removeDepth is how many folders are open at once. What lies deeper is first moved to the top.
	removeDepth = 32
	// removeAttempts is how often a folder that is not empty is emptied.
	removeAttempts = 5
)

// remove tries more than once, since a process that has been killed may still finish a system call.
func (s scratch) remove() error {
	err := os.Remove(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // with no sandbox, the command can remove it
	}
	for attempt := 0; err != nil && attempt < removeAttempts; attempt++ {
		time.Sleep(time.Duration(attempt) * 20 * time.Millisecond)
		err = s.empty()
		if err == nil {
			err = os.Remove(string(s))
		}
	}
	return err
}

// empty is used in place of os.RemoveAll, which stops at a read-only folder, as in
// Go's module cache, and needs a descriptor for each level of a tree of any depth.
func (s scratch) empty() error {
	if err := os.Chmod(string(s), 0o700); err != nil {
		return err
	}
	top, err := os.OpenRoot(string(s))
	if err != nil {
		return err
	}
	defer top.Close()
	return emptyFolder(top, top, nil)
}

// emptyFolder removes all that is in the folder, and follows no link. trail is the path from top to the folder.
func emptyFolder(top, folder *os.Root, trail []string) error {
	for {
		names, err := someNames(folder)
		if len(names) == 0 {
			return err
		}
		for _, name := range names {
			if err := folder.Remove(name); err == nil || errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := removeFolder(top, folder, append(trail, name)); err != nil {
				return err
			}
		}
	}
}

// removeFolder removes the last name in trail from parent, with all that it holds.
func removeFolder(top, parent *os.Root, trail []string) error {
	name := trail[len(trail)-1]
	if err := parent.Chmod(name, 0o700); err != nil {
		return err
	}
	if len(trail) > removeDepth {
		return top.Rename(filepath.Join(trail...), rand.Text())
	}
	folder, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return err
	}
	err = emptyFolder(top, folder, trail)
	folder.Close()
	if err != nil {
		return err
	}
	return parent.Remove(name)
}

// someNames returns one batch of names. It opens the folder each time, since removing entries may reorder the rest.
func someNames(folder *os.Root) ([]string, error) {
	handle, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	names, err := handle.Readdirnames(removeBatch)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}
