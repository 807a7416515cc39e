package diff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// commitFS is the files of one commit, as an [fs.FS] that starts at the repository's top.
// It follows the links that stay inside the repository. A submodule is a folder, with the files of the commit that is recorded for it.
type commitFS struct {
	// ctx is kept here because the methods of fs.FS take none.
	ctx  context.Context
	repo repository
	top  *treeNode
}

func newCommitFS(ctx context.Context, repo repository, commit string) commitFS {
	top := &treeNode{path: ".", id: commit, mode: fs.ModeDir}
	top.module = &module{repo: repo, commit: commit, path: ".", folder: repo.folder}
	return commitFS{ctx: ctx, repo: repo, top: top}
}

func (c commitFS) Open(name string) (fs.File, error) {
	// Git takes names in any encoding, and ValidPath only those in UTF-8.
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	node, err := c.lookUp(name)
	if err != nil {
		return nil, err
	}
	if node.IsDir() {
		return &treeFile{fsys: c, node: node, name: name}, nil
	}
	return &blobFile{fsys: c, node: node, name: name}, nil
}

// unavailableError is why something that the commit has cannot be read on this machine. It is no mistake in the old policy.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// missingError is [fs.ErrNotExist]. A user sees it only for a name that a folder lists, such as a dangling link.
type missingError struct{ path string }

func (e missingError) Error() string { return notAFile(e.path).Error() }
func (e missingError) Unwrap() error { return fs.ErrNotExist }

func notAFile(name string) error { return fmt.Errorf("%s is not a file", path.Base(name)) }

// fileInfo describes a file or a folder of a commit. It is an [fs.FileInfo].
type fileInfo struct {
	path string
	mode fs.FileMode
	size int64
}

func (i fileInfo) Name() string       { return path.Base(i.path) }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

// blobFile is an open file. It streams from git, so a reader that stops early never holds all of a large file.
type blobFile struct {
	fsys commitFS
	node *treeNode
	name string
	// command is nil until the first read.
	command *exec.Cmd
	stdout  io.Reader
	stderr  bytes.Buffer
	// end is what Read returns once git has exited: io.EOF, or the reason why it failed.
	end error
}

func (f *blobFile) Stat() (fs.FileInfo, error) {
	reply, err := f.node.module.repo.ask(f.fsys.ctx, "cat-file", "-s", f.node.id)
	if err != nil {
		return nil, unavailableError{error: err}
	}
	size, err := strconv.ParseInt(reply, 10, 64)
	return fileInfo{path: f.name, mode: 0o444, size: size}, err
}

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
		f.end = unavailableError{error: gitError(err, &f.stderr)}
	}
	return n, f.end
}

func (f *blobFile) start() error {
	command := f.node.module.repo.command(f.fsys.ctx, "cat-file", "blob", f.node.id)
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
	node *treeNode
	name string
	// listed is whether git has been asked for the entries, and unread are those not yet returned.
	listed bool
	unread []fs.DirEntry
}

func (f *treeFile) Stat() (fs.FileInfo, error) {
	return fileInfo{path: f.name, mode: fs.ModeDir | 0o555}, nil
}

func (f *treeFile) Read([]byte) (int, error) { return 0, notAFile(f.name) }
func (f *treeFile) Close() error             { return nil }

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
	children, err := f.node.list(f.fsys.ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(children)) {
		f.unread = append(f.unread, treeEntry{fsys: f.fsys, path: path.Join(f.name, name), mode: children[name].mode})
	}
	f.listed = true
	return nil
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
