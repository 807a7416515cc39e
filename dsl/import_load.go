package dsl

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// IsImportedFile reports whether a file of this name is read when its folder is imported.
func IsImportedFile(name string) bool {
	return !strings.HasPrefix(name, ".") && strings.EqualFold(path.Ext(name), ".hcl")
}

// readImports returns the files of each folder that the policy of a file imports. They may hold room bytes together.
// An import that cannot be read gives one source, with the reason.
func (l loader) readImports(file string, imports []Import, room int64) []Source {
	var all []Source
	for _, imported := range imports {
		folder := l.relativeTo(file, imported.Source)
		sources, err := l.readImport(folder, room)
		if err != nil {
			sources = []Source{{Name: folder, Err: err}}
		}
		for _, source := range sources {
			room -= int64(len(source.Data))
			source.Import = imported.Name
			all = append(all, source)
		}
	}
	return all
}

// importsOf returns the valid import blocks of the files. [Parse] reports the others.
func importsOf(files []Source) []Import {
	mayImport := func(file Source) bool {
		text, _ := file.Text()
		return bytes.Contains(text, []byte(importBlock.name))
	}
	// Most policies import nothing, and are not parsed twice.
	if !slices.ContainsFunc(files, mayImport) {
		return nil
	}
	doc, _ := parse(files)
	var imports []Import
	for _, declared := range doc.imports {
		if declared.Source != "" {
			imports = append(imports, declared.Import)
		}
	}
	return imports
}

func (l loader) readImport(folder string, room int64) ([]Source, error) {
	info, err := fs.Stat(l.fsys, folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, importError{text: "there is no such folder", cause: fs.ErrNotExist}
	case errors.Is(err, fs.ErrInvalid):
		return nil, importError{text: "it is outside the repository", cause: fs.ErrInvalid}
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, errors.New("it is a file; name its folder")
	}
	entries, err := fs.ReadDir(l.fsys, folder)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if !IsImportedFile(entry.Name()) {
			continue
		}
		file := l.join(folder, entry.Name())
		if err := l.checkRegular(file); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, importError{text: `it has no *.hcl file; if it is a submodule, run "git submodule update --init"`, cause: fs.ErrNotExist}
	}
	return l.readFiles(files, room)
}

// importError says in plain words why a folder cannot be imported. Its cause is an error of package fs.
type importError struct {
	text  string
	cause error
}

func (e importError) Error() string { return e.text }
func (e importError) Unwrap() error { return e.cause }

// nameImportsOnHost renames the imported ones of the sources. The policy's own files already have their names on this machine.
func nameImportsOnHost(sources []Source, imports []Import) {
	folders := map[string]string{}
	for _, imported := range imports {
		folders[imported.Name] = relativeOnHost(sources[0].Name, imported.Source)
	}
	for i, source := range sources {
		switch {
		case source.Import == "":
		case source.Err != nil:
			sources[i].Name = folders[source.Import]
		default:
			sources[i].Name = filepath.Join(folders[source.Import], path.Base(source.Name))
		}
	}
}

// relativeInFS returns the path of a folder that is given relative to the folder of a file.
func relativeInFS(file, relative string) string { return path.Join(path.Dir(file), relative) }

// relativeOnHost is relativeInFS for this machine. It first resolves the links to the file's folder,
// so that ".." leads to the same place by whichever name the policy is given.
func relativeOnHost(file, relative string) string {
	folder, _ := filepath.Split(file)
	if resolved, err := filepath.EvalSymlinks(folder + "."); err == nil {
		folder = resolved
	}
	return filepath.Join(folder, filepath.FromSlash(relative))
}
