package lsp

import (
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl/internal/links"
)

// workspace is the files at one moment: those on disk, with the open documents in their place.
type workspace struct {
	// files are in the order of their last change.
	files []openFile
	// targets has the paths whose links were resolved, which takes a system call for each element.
	targets map[string]string
	// candidates has the open files by the unit that each seems to belong to. [workspace.isUnit] has the last word.
	candidates map[unit][]openFile
	// imported has the targets of the files that a unit imports, for each unit that was asked about.
	imported map[unit][]string
}

// openFile is a document with its links resolved, so that it is found by whichever name a policy has for it.
type openFile struct {
	*document
	// folder is where the file's name is, and target is where its content is. They are unrelated if the file is a link.
	folder, target string
}

func newWorkspace(documents []*document) workspace {
	w := workspace{targets: map[string]string{}, candidates: map[unit][]openFile{}, imported: map[unit][]string{}}
	for _, d := range documents {
		file := w.locate(d)
		w.files = append(w.files, file)
		if u, ok := file.ownUnit(); ok {
			w.candidates[u] = append(w.candidates[u], file)
		}
	}
	return w
}

func (w workspace) locate(d *document) openFile {
	return openFile{document: d, folder: w.followLinks(filepath.Dir(d.path)), target: w.followLinks(d.path)}
}

func (f openFile) name() string { return filepath.Base(f.path) }

// followLinks is [links.Follow], and remembers its answers.
func (w workspace) followLinks(path string) string {
	if _, isKnown := w.targets[path]; !isKnown {
		w.targets[path] = links.Follow(path)
	}
	return w.targets[path]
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
