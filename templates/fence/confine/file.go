package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// File is a guarded handle that can read one file or folder, which need not exist.
type File struct {
	reach *Reach
	path  policy.Path
}

// Name returns the path as the client sent it, for replies.
func (f File) Name() string { return f.path.String() }

// Absolute returns where the path leads, as a client may send it.
func (f File) Absolute() string { return f.path.Absolute() }

// HostPath returns the real path, for a sandboxed command's arguments. Opening
// it would go round the guard, and under a mount no client may see it.
func (f File) HostPath() string { return filepath.Join(f.path.Place().Dir, f.relative()) }

// Key returns the checked, slash-separated path from the top of the root, which
// is "" for the root itself. A store that is not a folder files content under it.
func (f File) Key() string { return f.path.Relative() }

// CheckContent refuses text that the file's root does not take: too much, or a secret.
func (f File) CheckContent(text string) error {
	if refusal := f.path.CheckContent(text); refusal != nil {
		return refusal
	}
	return nil
}

// Rules returns what the policy says of the path, for a store that is not a folder.
func (f File) Rules() policy.Path { return f.path }

// relative is the path from the place's directory handle.
func (f File) relative() string {
	if f.path.Place().Root.PerUser {
		return policy.Join(f.reach.user, f.path.Relative())
	}
	return f.path.Relative()
}

func (f File) disk() *disk { return f.reach.disk(f.path.Place()) }

// Stat describes the file or folder.
func (f File) Stat() (fs.FileInfo, error) {
	if err := f.path.Broken(); err != nil {
		return nil, f.fail(err)
	}
	info, err := f.disk().lstat(f.relative())
	if err == nil && !info.IsDir() && f.path.AsFile().Check(policy.Read) != nil {
		// Only a folder of this name may be seen, and there is none.
		return nil, f.fail(syscall.ENOENT)
	}
	if err == nil && f.path.WantsFolder() && info.Mode().IsRegular() {
		err = syscall.ENOTDIR
	}
	return info, f.fail(err)
}

// Open opens a regular file for reading.
func (f File) Open() (*Content, error) {
	// The path may have been admitted as a folder, which fewer patterns bind.
	if refusal := f.path.AsFile().Check(policy.Read); refusal != nil {
		return nil, refusal
	}
	if err := f.path.Broken(); err != nil {
		return nil, f.fail(err)
	}
	content, err := f.disk().open(f.relative())
	if err == nil && f.path.WantsFolder() {
		content.Close()
		return nil, f.fail(syscall.ENOTDIR)
	}
	return content, f.fail(err)
}

// ReadAll returns the content of a file of at most MaxLoad.
func (f File) ReadAll() ([]byte, error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := content.load()
	return data, f.fail(err)
}

// fail words an error with the client's name for the path, and no other.
func (f File) fail(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, errLink):
		return f.path.Refuse(errLink.Error())
	case errors.Is(err, errSpecial):
		return f.path.Refuse(errSpecial.Error())
	}
	return fmt.Errorf("%q: %w", f.Name(), withoutPaths(err))
}

func withoutPaths(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return withoutPaths(pathErr.Err)
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return withoutPaths(linkErr.Err)
	}
	return err
}
