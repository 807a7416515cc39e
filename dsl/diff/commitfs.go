package diff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path"
	"strings"
	"time"
)

// commitFS is the files of one commit, as an [fs.FS] that starts at the repository's top.
// It follows the links that stay inside the repository. A submodule counts as missing.
type commitFS struct {
	// ctx is kept here because the methods of fs.FS take none.
	ctx    context.Context
	repo   repository
	commit string
}

func (c commitFS) Open(name string) (fs.File, error) {
	// Git takes names in any encoding, and ValidPath only those in UTF-8.
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	found, err := c.lookUp(name)
	if err != nil {
		return nil, err
	}
	if found.IsDir() {
		return &treeFile{fsys: c, info: found}, nil
	}
	return &blobFile{fsys: c, info: found}, nil
}

func (c commitFS) lookUp(name string) (object, error) {
	if strings.ContainsAny(name, "\r\n") {
		return object{}, fmt.Errorf("the name %q holds a line break, so git cannot look it up", name)
	}
	query := c.commit + ":" + name
	if name == "." {
		query = c.commit + ":"
	}
	out, err := c.repo.git(c.ctx, query+"\n", "cat-file", "--batch-check", "--follow-symlinks")
	if err != nil {
		return object{}, err
	}
	// The reply is "ID TYPE SIZE", or else one of the forms below.
	reply := string(out)
	leavesRepository := strings.HasPrefix(reply, "symlink ")
	if leavesRepository || strings.HasPrefix(reply, "loop ") {
		return object{}, fmt.Errorf("%s is a link that leads to no file in the repository", name)
	}
	leadsNowhere := strings.HasPrefix(reply, "dangling ") || strings.HasPrefix(reply, "notdir ")
	if leadsNowhere || strings.HasSuffix(reply, " missing\n") || strings.HasSuffix(reply, " submodule\n") {
		return object{}, missingError{path: name}
	}
	found := object{path: name}
	if _, err := fmt.Sscan(reply, &found.id, &found.kind, &found.size); err != nil {
		return object{}, err
	}
	if found.kind != blobKind && found.kind != treeKind {
		return object{}, missingError{path: name}
	}
	return found, nil
}

// missingError is [fs.ErrNotExist]. A user sees it only for a name that a folder lists, such as a dangling link.
type missingError struct{ path string }

func (e missingError) Error() string { return notAFile(e.path).Error() }
func (e missingError) Unwrap() error { return fs.ErrNotExist }

func notAFile(name string) error { return fmt.Errorf("%s is not a file", path.Base(name)) }

// Git calls a file a blob, and a folder a tree.
const (
	blobKind = "blob"
	treeKind = "tree"
)

// object is a file or a folder of a commit. It is an [fs.FileInfo].
type object struct {
	path, id, kind string
	size           int64
}

func (o object) Name() string       { return path.Base(o.path) }
func (o object) Size() int64        { return o.size }
func (o object) ModTime() time.Time { return time.Time{} }
func (o object) IsDir() bool        { return o.kind == treeKind }
func (o object) Sys() any           { return nil }

func (o object) Mode() fs.FileMode {
	if o.IsDir() {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

// blobFile is an open file. It streams from git, so a reader that stops early never holds all of a large file.
type blobFile struct {
	fsys commitFS
	info object
	// command is nil until the first read.
	command *exec.Cmd
	stdout  io.Reader
	stderr  bytes.Buffer
	// end is what Read returns once git has exited: io.EOF, or the reason why it failed.
	end error
}

func (f *blobFile) Stat() (fs.FileInfo, error) { return f.info, nil }

func (f *blobFile) Read(buffer []byte) (int, error) {
	if f.end != nil {
		return 0, f.end
	}
	if f.command == nil {
		if err := f.start(); err != nil {
			return 0, err
		}
	}
	n, err := f.stdout.Read(buffer)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	// The output also ends if git fails, and part of a policy must not pass for all of it.
	f.end = io.EOF
	if err := f.command.Wait(); err != nil {
		f.end = gitError(err, &f.stderr)
	}
	return n, f.end
}

func (f *blobFile) start() error {
	command := f.fsys.repo.command(f.fsys.ctx, "cat-file", blobKind, f.info.id)
	command.Stderr = &f.stderr
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	f.command = command
	f.stdout = stdout
	return nil
}

// Close stops git if the file was not read to its end. How git then exits does not matter.
func (f *blobFile) Close() error {
	if f.command != nil && f.end == nil {
		_ = f.command.Process.Kill()
		_ = f.command.Wait()
	}
	f.end = fs.ErrClosed
	return nil
}

// treeFile is an open folder.
type treeFile struct {
	fsys commitFS
	info object
	// listed is whether git has been asked for the entries, and unread are those not yet returned.
	listed bool
	unread []fs.DirEntry
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *treeFile) Read([]byte) (int, error)   { return 0, notAFile(f.info.path) }
func (f *treeFile) Close() error               { return nil }

func (f *treeFile) ReadDir(limit int) ([]fs.DirEntry, error) {
	if !f.listed {
		if err := f.list(); err != nil {
			return nil, err
		}
	}
	if limit > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	n := len(f.unread)
	if limit > 0 {
		n = min(n, limit)
	}
	entries := f.unread[:n:n]
	f.unread = f.unread[n:]
	return entries, nil
}

func (f *treeFile) list() error {
	out, err := f.fsys.repo.git(f.fsys.ctx, "", "ls-tree", "-z", f.info.id)
	if err != nil {
		return err
	}
	// Each record is "MODE TYPE ID", a tab and the name, and ends in a NUL.
	for record := range strings.SplitSeq(string(out), "\x00") {
		details, name, ok := strings.Cut(record, "\t")
		if !ok {
			continue
		}
		gitMode, _, _ := strings.Cut(details, " ")
		f.unread = append(f.unread, treeEntry{fsys: f.fsys, path: path.Join(f.info.path, name), mode: entryTypes[gitMode]})
	}
	f.listed = true
	return nil
}

// entryTypes maps git's modes for all that is not a regular file: a folder, a link and a submodule.
var entryTypes = map[string]fs.FileMode{
	"040000": fs.ModeDir,
	"120000": fs.ModeSymlink,
	"160000": fs.ModeIrregular,
}

// treeEntry is one name in a folder. It is an [fs.DirEntry].
type treeEntry struct {
	fsys commitFS
	path string
	mode fs.FileMode
}

func (e treeEntry) Name() string      { return path.Base(e.path) }
func (e treeEntry) IsDir() bool       { return e.mode.IsDir() }
func (e treeEntry) Type() fs.FileMode { return e.mode }

// Info follows a link, unlike that of a folder on disk.
func (e treeEntry) Info() (fs.FileInfo, error) { return fs.Stat(e.fsys, e.path) }
