package command

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// scratch is the private folder of one call.
type scratch string

func newScratch() (scratch, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err == nil {
		temp, err = filepath.EvalSymlinks(temp)
	}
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

// remove tries more than once, since a process that has been killed may still finish a system call.
func (s scratch) remove() error {
	err := os.RemoveAll(string(s))
	for attempt := time.Duration(0); err != nil && attempt < 4; attempt++ {
		time.Sleep(attempt * 20 * time.Millisecond)
		unlockErr := s.unlock()
		if err = os.RemoveAll(string(s)); err != nil {
			err = errors.Join(err, unlockErr)
		}
	}
	return err
}

// unlock opens up read-only folders, such as those of Go's module cache. No link leads it outside.
func (s scratch) unlock() error {
	if err := os.Chmod(string(s), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(string(s))
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return root.Chmod(path, 0o700)
	})
}
