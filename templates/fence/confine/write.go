package confine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	return w.put(ctx, data, func(s site, old fs.FileInfo) error {
		return w.replace(ctx, s, old, bytes.NewReader(data), func() bool { return true })
	})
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

// put is rewrite for a change that writes data, and that makes the file and its folders if they are missing.
func (w Writable) put(ctx context.Context, data []byte, write func(site, fs.FileInfo) error) error {
	if refusal := w.path.CheckSize(int64(len(data))); refusal != nil {
		return refusal
	}
	return w.rewrite(ctx, w.permit(0o777), write)
}

// rewrite locks the file's folder, and tells write what is there: a regular file, or nil. It may call
// write more than once. In a rehearsal for a folder that is missing, the site is empty.
func (w Writable) rewrite(ctx context.Context, parents fs.FileMode, write func(site, fs.FileInfo) error) error {
	w.path = w.path.AsFile()
	if err := w.usable(policy.Write); err != nil {
		return err
	}
	if w.path.WantsFolder() {
		return w.fail(errors.New("the name of a file cannot end in a slash"))
	}
	inspect := func(s site) error {
		old, err := s.Lstat(s.name)
		if errors.Is(err, fs.ErrNotExist) {
			return write(s, nil)
		}
		if err != nil {
			return err
		}
		if err := cmp.Or(notRegular(typeOf(old)), mayWrite(s.handle, s.name)); err != nil {
			return err
		}
		return write(s, old)
	}
	rehearse := func() error {
		s, err := openSite(w.File, w.relative())
		if parents != 0 && errors.Is(err, fs.ErrNotExist) {
			return write(site{}, nil)
		}
		if err != nil {
			return err
		}
		defer s.close()
		return inspect(s)
	}
	return w.fail(w.apply(ctx, []claim{claimTree(w.File)}, rehearse, func(c *change) error {
		if err := c.queueForFolder(ctx, filepath.Dir(w.HostPath())); err != nil {
			return err
		}
		s, err := c.open(ctx, w.File, w.relative(), parents)
		if err != nil {
			return err
		}
		if err := c.lockSite(ctx, s); err != nil {
			return err
		}
		return inspect(s)
	}))
}

// commit replaces old, which may be nil, with content that depends on it. It starts the change
// again if it sees that a program that takes no turns has written the file in the meantime.
func (w Writable) commit(ctx context.Context, s site, old fs.FileInfo, content io.Reader) error {
	return w.replace(ctx, s, old, content, func() bool {
		info, err := s.Lstat(s.name)
		if err != nil || old == nil {
			return err != nil && old == nil
		}
		current := versionOf(info)
		// Touch changes the time alone, and a file that is read all the time must still be written.
		if s.change.retries >= maxRetries/2 {
			current.modified = old.ModTime().UnixNano()
		}
		return current == versionOf(old)
	})
}

// replace fills a temporary file, and gives it the site's name if ready then agrees.
func (w Writable) replace(ctx context.Context, s site, old fs.FileInfo, content io.Reader, ready func() bool) error {
	if s.change == nil {
		return ErrRehearsed
	}
	var like *original
	if old != nil {
		like = &original{FileInfo: old, folder: s.Root, name: s.name}
		defer like.hold()()
	}
	c := s.change
	if c.locked[s.id] != nil {
		c.sweep(ctx, s)
	}
	// An append copies the old content. No update has a file this large.
	if old != nil && old.Size() > int64(MaxLoad) {
		c.letOthersPass(s)
	}
	staged := c.temporary(s)
	if err := cmp.Or(writeNew(ctx, staged, w.permit(0o666), like, content), ctx.Err()); err != nil {
		return err
	}
	if c.locked[s.id] == nil {
		if err := c.lockSite(ctx, s); err != nil {
			return err
		}
	}
	if !ready() {
		return errStale
	}
	if err := s.Rename(staged.name, s.name); err != nil {
		return err
	}
	return syncChanged(s)
}

// writeNew creates and syncs a file. If like is not nil, the file gets its mode, owner and attributes, and not perm.
func writeNew(ctx context.Context, s site, perm fs.FileMode, like *original, content io.Reader) error {
	if like != nil {
		perm = 0o600
	}
	// O_NONBLOCK means nothing to a file, and spares the calls with which Go would set and clear it.
	file, err := s.OpenFile(s.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(&cancellable{ctx: ctx, file: file}, content)
	if err == nil && like != nil {
		err = like.passOn(file)
	}
	if err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// syncEvery bounds what one sync has to write, since a sync cannot be cancelled.
const syncEvery = 32 << 20

// cancellable writes to a file until its context ends.
type cancellable struct {
	ctx      context.Context
	file     *os.File
	unsynced int
}

func (c *cancellable) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	if c.unsynced >= syncEvery {
		if err := c.file.Sync(); err != nil {
			return 0, err
		}
		c.unsynced = 0
	}
	c.unsynced += len(data)
	return c.file.Write(data)
}

// Below is [File.Join] for a handle that can also change the path, as far as the policy lets it.
func (w Writable) Below(relative string) (Writable, error) {
	file, err := w.Join(relative)
	w.File = file
	return w, err
}
