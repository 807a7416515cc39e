package lsp

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl"
)

// workspace is the files at one moment: those on disk, with the open documents in their place.
type workspace struct {
	// files are in the order of their last change.
	files []openFile
	// targets has the paths whose links were resolved, which takes a system call for each element.
	targets map[string]string
}

// openFile is a document with its links resolved, so that it is found by whichever name a policy has for it.
type openFile struct {
	*document
	// folder is where the file's name is, and target is where its content is. They are unrelated if the file is a link.
	folder, target string
}

func newWorkspace(documents []*document) workspace {
	w := workspace{targets: map[string]string{}}
	for _, d := range documents {
		w.files = append(w.files, w.locate(d))
	}
	return w
}

func (w workspace) locate(d *document) openFile {
	return openFile{document: d, folder: w.followLinks(filepath.Dir(d.path)), target: w.followLinks(d.path)}
}

func (f openFile) name() string { return filepath.Base(f.path) }

// followLinks resolves as much of an absolute path as exists.
func (w workspace) followLinks(path string) string {
	if known, ok := w.targets[path]; ok {
		return known
	}
	target, err := filepath.EvalSymlinks(path)
	parent := filepath.Dir(path)
	switch {
	case err != nil && parent == path:
		target = path
	case err != nil:
		target = filepath.Join(w.followLinks(parent), filepath.Base(path))
	}
	w.targets[path] = target
	return target
}

// documentAt returns the document that is open for a path, or nil. If two are, the one that changed last counts.
func (w workspace) documentAt(path string) *document {
	target := w.followLinks(path)
	for _, file := range slices.Backward(w.files) {
		if file.target == target {
			return file.document
		}
	}
	return nil
}

// uriAt returns the URI by which the editor knows a file, or would know it if the user opened it from the same folder as another.
func (w workspace) uriAt(path string) string {
	if open := w.documentAt(path); open != nil {
		return open.uri
	}
	for _, file := range w.files {
		if file.folder == filepath.Dir(path) {
			return uriOf(filepath.Join(filepath.Dir(file.path), filepath.Base(path)))
		}
	}
	return uriOf(path)
}

// unit is what is checked as a whole: a policy or a ceiling.
type unit struct {
	// folder has no links in it.
	folder string
	// name is that of the one file, or wholeFolder.
	name      string
	isCeiling bool
}

const wholeFolder = "."

// path returns where a source of the unit is. Sources are named relative to its folder.
func (u unit) path(source string) string { return filepath.Join(u.folder, filepath.FromSlash(source)) }

// parse returns the policy if it is valid. A ceiling gives none.
func (u unit) parse(sources []dsl.Source) (*dsl.Config, error) {
	if u.isCeiling {
		_, err := dsl.ParseCeiling(sources)
		return nil, err
	}
	return dsl.Parse(sources)
}

// ownUnit returns the unit that a file belongs to by its name or its content, if there is one.
func (f openFile) ownUnit() (unit, bool) {
	switch {
	case dsl.IsPolicyFile(f.name()):
		return unit{folder: f.folder, name: wholeFolder}, true
	case !dsl.IsImportedFile(f.name()):
		return unit{}, false
	case f.hasServer():
		return unit{folder: f.folder, name: f.name()}, true
	case f.hasCeiling():
		return unit{folder: f.folder, name: f.name(), isCeiling: true}, true
	}
	return unit{}, false
}

// units returns each unit that has an open file of its own, with those files.
func (w workspace) units() map[unit][]openFile {
	all := map[unit][]openFile{}
	for _, file := range w.files {
		if u, ok := file.ownUnit(); ok {
			all[u] = append(all[u], file)
		}
	}
	// An imported file may be named like a file of a policy. With no server block, its folder is not meant to be one.
	candidates := maps.Clone(all)
	for u, files := range candidates {
		for other := range candidates {
			mayBeImported := u.name == wholeFolder && other.folder != u.folder && !slices.ContainsFunc(files, openFile.hasServer)
			if mayBeImported && w.imports(other, files[0]) {
				delete(all, u)
			}
		}
	}
	return all
}

// unitFor returns the unit in which questions about a file are answered: its own, or else
// the one that imports it and was edited last. It returns false for any other file.
func (w workspace) unitFor(file openFile) (unit, bool) {
	units := w.units()
	if own, _ := file.ownUnit(); units[own] != nil {
		return own, true
	}
	for _, other := range slices.Backward(w.files) {
		u, _ := other.ownUnit()
		if units[u] != nil && w.imports(u, file) {
			return u, true
		}
		delete(units, u)
	}
	return unit{}, false
}

// imports reports whether a file is in a folder that the unit imports.
func (w workspace) imports(u unit, file openFile) bool {
	sources, _ := w.read(u) // A unit that cannot be read imports nothing.
	return slices.ContainsFunc(w.readImports(u, sources), func(source dsl.Source) bool {
		return w.followLinks(u.path(source.Name)) == file.target
	})
}
