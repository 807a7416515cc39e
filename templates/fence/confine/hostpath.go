package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The functions in this file take the operator's host paths, and follow links.
// They must never be given a path from a client.

// RealPath resolves the links in as much of a host path as exists and may be entered, and
// keeps the rest as it is written. It sets missing if there is such a rest.
func RealPath(path string) (resolved string, missing bool, err error) {
	resolved, err = filepath.EvalSymlinks(path)
	unreachable := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)
	parent := filepath.Dir(path)
	if !unreachable || parent == path {
		return resolved, false, err
	}
	resolvedParent, _, err := RealPath(parent)
	return filepath.Join(resolvedParent, filepath.Base(path)), true, err
}

// MakeFolder makes a folder and those above it, for their owner alone. With rehearse it
// makes nothing, and returns the error that the attempt would most likely give.
func MakeFolder(dir string, rehearse bool) error {
	if !rehearse {
		return os.MkdirAll(dir, 0o700)
	}
	existing := nearestExisting(dir)
	info, err := os.Stat(existing)
	switch {
	case err != nil:
		// The name exists and leads nowhere, so it is a broken link.
		return &fs.PathError{Op: "mkdir", Path: existing, Err: syscall.EEXIST}
	case !info.IsDir():
		return &fs.PathError{Op: "mkdir", Path: existing, Err: syscall.ENOTDIR}
	case existing == dir:
		return nil
	}
	if err := checkCanAddTo(existing); err != nil {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: err}
	}
	return nil
}

// nearestExisting returns the path if an entry has that name, and otherwise the nearest one above it that does.
func nearestExisting(path string) string {
	for filepath.Dir(path) != path {
		if _, err := os.Lstat(path); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	return path
}

// sameFile reports whether two host paths lead to one file, which need not exist yet.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		// Their usual file systems ignore letter case.
		return policy.Fold(creationPath(a)) == policy.Fold(creationPath(b))
	}
	return creationPath(a) == creationPath(b)
}

// creationPath returns where opening the path would create a file. Unlike
// RealPath, it follows a last link whose target is missing.
func creationPath(path string) string {
	const maxLinks = 40
	for range maxLinks {
		resolved, _, err := RealPath(path)
		if err != nil {
			return path
		}
		target, err := os.Readlink(resolved)
		if err != nil {
			return resolved
		}
		path = target
		if !filepath.IsAbs(target) {
			path = filepath.Join(filepath.Dir(resolved), target)
		}
	}
	return path
}
