package confine

import (
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// File is a handle that can read one file or folder, which need not exist.
// It holds a checked path, and nothing that has to be closed.
type File struct {
	reach *Reach
	path  policy.Path
	// sharedHistory is set for one end of a move. It is the place whose history the other end is in.
	sharedHistory *policy.Place
}

// Name returns the path as the client sent it, for replies.
func (f File) Name() string { return f.path.String() }

// Absolute returns where the path leads, as a client may send it.
func (f File) Absolute() string { return f.path.Absolute() }

// HostPath returns the host path, for a sandboxed command's arguments. Opening
// it would go round the guard, and under a mount no client may see it.
func (f File) HostPath() string { return filepath.Join(f.path.Place().Dir, f.relative()) }

// Key returns the checked, slash-separated path from the top of the root, which
// is "" for the root itself. A store keeps the file's content under this key.
func (f File) Key() string { return f.path.Relative() }

// Rules returns what the policy says of the path, so that a store can make the checks of a handle.
func (f File) Rules() policy.Path { return f.path }

// relative returns the path from the top of the disk. In a per_user root it starts with the user's folder.
func (f File) relative() string {
	if f.path.Place().Root.PerUser {
		return policy.Join(f.reach.user, f.path.Relative())
	}
	return f.path.Relative()
}

func (f File) disk() *disk { return f.reach.disk(f.path.Place()) }

// child returns the handle of an entry of the folder. The caller must have checked the entry.
func (f File) child(name string) File { return f.reach.File(f.path.Child(name)) }

// Join returns the handle of a path below the folder, checked like any that a client sends.
// A trailing slash says that it is a folder, or is to be one.
func (f File) Join(relative string) (File, error) {
	p, refusal := f.reach.resolve(policy.Join(f.Name(), relative), policy.Read)
	if refusal != nil {
		return File{}, refusal
	}
	if _, err := filepath.Localize(strings.TrimSuffix(relative, "/")); err != nil {
		return File{}, p.Refuse("is not a plain path below " + f.Name())
	}
	return f.reach.File(p), nil
}

// Stat describes the file or folder.
func (f File) Stat() (fs.FileInfo, error) {
	if err := f.path.Broken(); err != nil {
		return nil, f.fail(err)
	}
	info, err := f.disk().lstat(f.relative())
	if err != nil {
		return nil, f.fail(err)
	}
	if !info.IsDir() && f.path.AsFile().Check(policy.Read) != nil {
		// The patterns allow this name only for a folder. A denied file must look like a missing one.
		return nil, f.fail(syscall.ENOENT)
	}
	if f.path.WantsFolder() && info.Mode().IsRegular() {
		return info, f.fail(syscall.ENOTDIR)
	}
	return info, nil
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
	content, err := f.disk().openFile(f.relative())
	if err != nil {
		return nil, f.fail(err)
	}
	if f.path.WantsFolder() {
		content.Close()
		return nil, f.fail(syscall.ENOTDIR)
	}
	return content, nil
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
