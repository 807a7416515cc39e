package confine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Writable is a guarded handle that can also change its file. Every change of
// content goes to a temporary file that is synced and then renamed, so a file is
// always wholly old or wholly new, and its other hard links never change.
type Writable struct {
	File
	private   bool
	rehearsal bool
}

// Writable returns the handle of a path that was admitted for writing.
func (r *Reach) Writable(p policy.Path) Writable { return Writable{File: r.File(p)} }

// Private returns a handle whose new files and folders only their owner can read.
func (w Writable) Private() Writable {
	w.private = true
	return w
}

// ErrRehearsed is the error of a change that a rehearsal handle found nothing to refuse in.
var ErrRehearsed = errors.New("the change was only rehearsed")

// Rehearsal returns a handle that changes nothing. Each change makes its checks,
// and returns the error of the first that fails, or else ErrRehearsed. The handles
// derived from it rehearse too, and so does a move in which either handle does.
func (w Writable) Rehearsal() Writable {
	w.rehearsal = true
	return w
}

func (w Writable) permit(widest fs.FileMode) fs.FileMode {
	if w.private {
		return widest & 0o700
	}
	return widest
}

// usable repeats the guard's check, so that no mistake above can turn a read into a write.
func (w Writable) usable(access policy.Access) error {
	if refusal := w.path.Check(access); refusal != nil {
		return refusal
	}
	if isForeign(w.Name()) {
		return w.fail(errForeign)
	}
	return w.fail(w.path.Broken())
}

var errForeign = errors.New(`a URL, or a Windows path on this system, would only be an odd name; send a path inside an allowed folder, or put "./" before the name if you mean it`)

// isForeign finds what its sender takes for an absolute path, and this system for a relative one.
func isForeign(sent string) bool {
	hasDrive := len(sent) > 2 && 'a' <= sent[0]|0x20 && sent[0]|0x20 <= 'z' && (sent[1:3] == `:\` || sent[1:3] == ":/")
	return hasDrive && runtime.GOOS != "windows" || strings.HasPrefix(sent, "file://")
}

// Write makes data the whole content, and makes the folders above the file.
func (w Writable) Write(ctx context.Context, data []byte) error {
	return w.put(ctx, data, func(s site, old fs.FileInfo) error { return w.commit(ctx, s, old, bytes.NewReader(data)) })
}

// Create is Write, but fails with fs.ErrExist if the file exists.
func (w Writable) Create(ctx context.Context, data []byte) error {
	return w.put(ctx, data, func(s site, old fs.FileInfo) error {
		if old != nil {
			return syscall.EEXIST
		}
		return w.commit(ctx, s, nil, bytes.NewReader(data))
	})
}

// Update replaces an existing file with what edit makes of it. No other write,
// by this or another server, comes in between. An error from edit is returned as it is.
func (w Writable) Update(ctx context.Context, edit func(old []byte) ([]byte, error)) error {
	var editErr error
	err := w.rewrite(ctx, 0, func(s site, old fs.FileInfo) error {
		content, err := openFile(s.Root, s.name)
		if err != nil {
			return err
		}
		before, err := content.load()
		if err := cmp.Or(err, content.Close()); err != nil {
			return err
		}
		var after []byte
		if after, editErr = edit(before); editErr != nil {
			return nil
		}
		if refusal := w.path.CheckSize(int64(len(after))); refusal != nil {
			return refusal
		}
		return w.commit(ctx, s, old, bytes.NewReader(after))
	})
	return cmp.Or(editErr, err)
}

// Mkdir makes the folder and those above it. It may exist already.
func (w Writable) Mkdir(ctx context.Context) error {
	if err := w.usable(policy.Write); err != nil {
		return err
	}
	return w.fail(w.hold(ctx, 1, func() error { return nil }, func() error {
		folder, err := w.disk().descend(w.relative(), w.permit(0o777))
		if err != nil {
			return err
		}
		return folder.Close()
	}))
}

func (w Writable) put(ctx context.Context, data []byte, change func(site, fs.FileInfo) error) error {
	if refusal := w.path.CheckSize(int64(len(data))); refusal != nil {
		return refusal
	}
	return w.rewrite(ctx, w.permit(0o777), change)
}

// rewrite locks the file's folder, and tells change what is there: a regular file, or nil.
func (w Writable) rewrite(ctx context.Context, parents fs.FileMode, change func(site, fs.FileInfo) error) error {
	if err := w.usable(policy.Write); err != nil {
		return err
	}
	if w.path.WantsFolder() {
		return w.fail(errors.New("the name of a file cannot end in a slash"))
	}
	inspect := func(s site) error {
		old, err := s.Lstat(s.name)
		if errors.Is(err, fs.ErrNotExist) {
			return change(s, nil)
		}
		if err != nil {
			return err
		}
		if err := cmp.Or(notRegular(typeOf(old)), mayWrite(s.handle, s.name)); err != nil {
			return err
		}
		return change(s, old)
	}
	rehearse := func() error {
		folder, name, err := w.disk().parent(w.relative(), 0)
		if parents != 0 && errors.Is(err, fs.ErrNotExist) {
			return change(site{}, nil)
		}
		if err != nil {
			return err
		}
		defer folder.Close()
		handle, err := folder.Open(".")
		if err != nil {
			return err
		}
		defer handle.Close()
		return inspect(site{Root: folder, handle: handle, name: name})
	}
	return w.fail(w.hold(ctx, 1, rehearse, func() error { return w.atSite(ctx, parents, inspect) }))
}

func (w Writable) commit(ctx context.Context, s site, old fs.FileInfo, content io.Reader) error {
	if w.rehearsal {
		return ErrRehearsed
	}
	var like *original
	if old != nil {
		like = &original{old, s.Root, s.name}
		defer like.hold()()
	}
	return s.stage(func(temp string) error {
		if err := writeNew(ctx, s.Root, temp, w.permit(0o666), like, content); err != nil {
			return err
		}
		return s.Rename(temp, s.name)
	})
}

// stage lends a temporary name in the folder, and clears it if build fails.
// Under a lock the name is always the same, so that the next write in the folder
// clears away what a killed server left.
func (s site) stage(build func(temp string) error) error {
	temp := policy.TempPrefix
	if !s.exclusive {
		temp += "-" + rand.Text()
	} else if err := s.RemoveAll(temp); err != nil {
		return err
	}
	err := build(temp)
	if err != nil {
		_ = s.RemoveAll(temp) // the first error is the one to tell
	}
	return err
}

// writeNew creates and syncs a file, which takes after like if there is one.
func writeNew(ctx context.Context, folder *os.Root, name string, perm fs.FileMode, like *original, content io.Reader) error {
	if like != nil {
		perm = 0o600
	}
	// O_NONBLOCK means nothing to a file, and spares the calls with which Go would set and clear it.
	file, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(cancellable{ctx, file}, content)
	if err == nil && like != nil {
		err = like.passOn(file)
	}
	if err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

type cancellable struct {
	ctx  context.Context
	file *os.File
}

func (c cancellable) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.Write(data)
}

// Below is [File.Join] for a handle that can also change the path, as far as the policy lets it.
func (w Writable) Below(relative string) (Writable, error) {
	file, err := w.Join(relative)
	w.File = file
	return w, err
}
