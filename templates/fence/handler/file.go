package handler

import (
	"context"
	"io"
	"io/fs"
	"iter"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// File is a guarded handle that can read one file or folder, which need not exist.
// Its errors name the path as the client knows it, so they can be returned as they are.
type File struct{ file confine.File }

// FileOf returns the handle of a path argument.
func FileOf(path guard.Value) File { return File{file: path.File()} }

// Name returns the path as the client sent it. It is for replies: opening it would go round the guard.
func (f File) Name() string { return f.file.Name() }

// Stat describes the file or folder.
func (f File) Stat() (fs.FileInfo, error) { return f.file.Stat() }

// ReadAll returns the content of a file of at most 64MiB.
func (f File) ReadAll() ([]byte, error) { return f.file.ReadAll() }

// Open opens a regular file of any size.
func (f File) Open() (io.ReadCloser, error) {
	content, err := f.file.Open()
	if err != nil {
		return nil, err
	}
	return content, nil
}

// List returns the sorted names in a folder, without those that the policy denies.
func (f File) List() ([]string, error) {
	entries, err := f.file.List(context.Background())
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names, err
}

// Join returns the handle of a path below the folder, checked like any that a client sends.
func (f File) Join(relative string) (File, error) {
	file, err := f.file.Join(relative)
	return File{file: file}, err
}

// Files yields the regular files below a folder, in order. It leaves out those that the policy denies or ignores.
func (f File) Files(ctx context.Context) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		for node, err := range f.file.Walk(ctx, confine.WalkOptions{}) {
			if err != nil {
				yield(File{}, err)
				return
			}
			if !node.Type.IsRegular() {
				continue
			}
			if !yield(File{file: node.File()}, nil) {
				return
			}
		}
	}
}

// WritableFile is the handle of a path with access = "write". A change of content is atomic.
type WritableFile struct {
	File
	writable confine.Writable
}

// WritableOf returns the handle of a path argument that was admitted for writing.
func WritableOf(path guard.Value) WritableFile { return newWritableFile(path.Writable()) }

func newWritableFile(writable confine.Writable) WritableFile {
	return WritableFile{File: File{file: writable.File}, writable: writable}
}

// Write makes data the whole content, and makes the folders above the file.
func (w WritableFile) Write(ctx context.Context, data []byte) error {
	return w.writable.Write(ctx, data)
}

// Append adds to the end of the file, or creates it.
func (w WritableFile) Append(ctx context.Context, data []byte) error {
	return w.writable.Append(ctx, data)
}

// Update replaces an existing file with what edit makes of it. No other write comes in between.
func (w WritableFile) Update(ctx context.Context, edit func(old []byte) ([]byte, error)) error {
	return w.writable.Update(ctx, edit)
}

// Mkdir makes the folder and those above it.
func (w WritableFile) Mkdir(ctx context.Context) error { return w.writable.Mkdir(ctx) }

// Remove deletes a file, a link or an empty folder.
func (w WritableFile) Remove(ctx context.Context) error { return w.writable.Remove(ctx, false) }

// RemoveAll is Remove, but also deletes a folder with all that it holds. It deletes
// nothing if the folder holds something denied or protected.
func (w WritableFile) RemoveAll(ctx context.Context) error { return w.writable.Remove(ctx, true) }

// Join returns the writable handle of a path below the folder.
func (w WritableFile) Join(relative string) (WritableFile, error) {
	below, err := w.writable.Below(relative)
	return newWritableFile(below), err
}
