package lsp

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/assist"
)

// read returns the sources of a unit, as the command line would read them once every buffer is saved.
func (w workspace) read(u unit) ([]dsl.Source, error) {
	return dsl.ReadSourcesFS(overlay{workspace: w, unit: u}, u.name)
}

func isOwn(source dsl.Source) bool { return source.Import == "" && !dsl.IsLockFile(source.Name) }

// readImports returns the files that the sources import, also if those do not parse.
// The loader follows only the imports of a file that parses, so it is given a file that has nothing else.
func (w workspace) readImports(u unit, sources []dsl.Source) []dsl.Source {
	var blocks []byte
	for _, source := range sources {
		if isOwn(source) {
			blocks = append(blocks, assist.ImportBlocks(w.shownText(u, source))...)
		}
	}
	// A hidden file is part of no policy and no import.
	only := unit{folder: u.folder, name: ".imports.hcl"}
	w.files = append(slices.Clone(w.files), w.locate(&document{path: only.path(only.name), text: blocks}))
	read, _ := w.read(only) // The file is in memory, and an import that cannot be read gives a source with Err.
	return slices.DeleteFunc(read, func(source dsl.Source) bool { return source.Import == "" || source.Err != nil })
}

// shownText returns a source as the editor has it, or as it would show it on opening the file.
func (w workspace) shownText(u unit, source dsl.Source) []byte {
	if open := w.documentAt(u.path(source.Name)); open != nil {
		return open.text
	}
	text, _ := source.Text() // A file with no text gets a diagnostic.
	return text
}

// overlay is the workspace as a file system, from the folder of a unit. Unlike most, it takes names that start with "..".
type overlay struct {
	workspace workspace
	unit      unit
}

// buffers returns the open files of a folder, as a file system in memory.
func (o overlay) buffers(name string) fstest.MapFS {
	folder := o.workspace.followLinks(o.unit.path(name))
	files := fstest.MapFS{}
	for _, file := range o.workspace.files {
		if file.folder == folder {
			files[file.name()] = &fstest.MapFile{Data: file.text}
		}
	}
	return files
}

// inMemory returns a file system that has the name, if that is an open file or an unsaved folder, and what it is called there.
func (o overlay) inMemory(name string) (fsys fs.FS, inner string, ok bool) {
	path := o.unit.path(name)
	if open := o.workspace.documentAt(path); open != nil {
		inner = filepath.Base(path)
		return fstest.MapFS{inner: &fstest.MapFile{Data: open.text}}, inner, true
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		files := o.buffers(name)
		return files, ".", len(files) > 0
	}
	return nil, "", false
}

func (o overlay) Stat(name string) (fs.FileInfo, error) {
	if fsys, inner, ok := o.inMemory(name); ok {
		return fs.Stat(fsys, inner)
	}
	return os.Stat(o.unit.path(name))
}

func (o overlay) Open(name string) (fs.File, error) {
	if fsys, inner, ok := o.inMemory(name); ok {
		return fsys.Open(inner)
	}
	// To open a named pipe would wait for a writer.
	if info, err := o.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("it is not a regular file")}
	}
	return os.Open(o.unit.path(name))
}

// ReadDir also lists the open files that are not saved yet.
func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	open, _ := o.buffers(name).ReadDir(".") // The root of a MapFS always exists.
	onDisk, err := os.ReadDir(o.unit.path(name))
	if err != nil && (len(open) == 0 || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	byName := map[string]fs.DirEntry{}
	for _, entry := range slices.Concat(open, onDisk) {
		byName[entry.Name()] = entry
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }), nil
}
