package confine

import (
	"errors"
	"io/fs"
	"runtime"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Writable is a handle that can also change its file. Every change of content goes
// to a temporary file that is synced and then renamed, so a file is always wholly
// old or wholly new, and its other hard links never change.
type Writable struct {
	File
	private   bool
	rehearsal bool
}

// Private returns a handle whose new files and folders only their owner can read.
func (w Writable) Private() Writable {
	w.private = true
	return w
}

// ErrRehearsed is what a rehearsal handle returns for a change that passes its checks.
var ErrRehearsed = errors.New("the change was only rehearsed")

// Rehearsal returns a handle that changes nothing. Each change makes its checks,
// and returns the error of the first that fails, or else ErrRehearsed. The handles
// derived from it rehearse too, and so does a move in which either handle does.
// [File.Touch] counts as a read, so it is not rehearsed.
func (w Writable) Rehearsal() Writable {
	w.rehearsal = true
	return w
}

// Below is [File.Join] for a handle that can also change the path, as far as the policy lets it.
func (w Writable) Below(relative string) (Writable, error) {
	file, err := w.Join(relative)
	w.File = file
	return w, err
}

// filePerm returns the permissions of a new file, before the umask.
func (w Writable) filePerm() fs.FileMode {
	if w.private {
		return 0o600
	}
	return 0o666
}

// folderPerm returns the permissions of a new folder, before the umask.
func (w Writable) folderPerm() fs.FileMode {
	if w.private {
		return 0o700
	}
	return 0o777
}

// checkAccess comes before every change. It repeats the guard's check of the path,
// so that no mistake in a tool can turn a path that was admitted for reading into a write.
func (w Writable) checkAccess(access policy.Access) error {
	if refusal := w.path.Check(access); refusal != nil {
		return refusal
	}
	if isForeignPath(w.Name()) {
		return w.fail(errForeignPath)
	}
	return w.fail(w.path.Broken())
}

// forRelink returns the handle with which the name is added or removed. If the path's
// last element is a link, that is the handle of the link, and not of its target.
func (w Writable) forRelink() (Writable, error) {
	if err := w.checkAccess(policy.Write); err != nil {
		return Writable{}, err
	}
	p, refusal := w.reach.resolve(w.Name(), policy.Relink)
	if refusal != nil {
		return Writable{}, refusal
	}
	w.path = p
	return w, w.checkAccess(policy.Relink)
}

var errForeignPath = errors.New(`a URL, or a Windows path on this system, would only be an odd name; send a path inside an allowed folder, or put "./" before the name if you mean it`)

// isForeignPath reports whether the client meant an absolute path that this system takes
// for a relative one: a file URL, or a path with a drive letter anywhere but on Windows.
func isForeignPath(sent string) bool {
	if strings.HasPrefix(sent, "file://") {
		return true
	}
	return runtime.GOOS != "windows" && startsWithDrive(sent)
}

// startsWithDrive reports whether the path starts like `C:\` or "c:/".
func startsWithDrive(sent string) bool {
	if sent == "" {
		return false
	}
	first := sent[0]
	isLetter := ('a' <= first && first <= 'z') || ('A' <= first && first <= 'Z')
	return isLetter && (strings.HasPrefix(sent[1:], `:\`) || strings.HasPrefix(sent[1:], ":/"))
}
