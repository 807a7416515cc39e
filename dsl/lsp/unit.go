package lsp

import (
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/assist"
	"github.com/fencegen/fencegen/dsl/lint"
)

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
	if !u.isCeiling {
		return dsl.Parse(sources)
	}
	ceiling, err := dsl.ParseCeiling(sources)
	if err != nil {
		return nil, err
	}
	return nil, lint.ValidateCeiling(ceiling)
}

// isServer leaves out a server block with no label, which Nomad's configuration has.
func isServer(h assist.Header) bool { return h.Type == "server" && len(h.Labels) == 1 }

func isCeiling(h assist.Header) bool { return h.Type == "ceiling" && len(h.Labels) == 0 }

func hasBody(h assist.Header) bool { return !h.LacksBody }

// ownUnit returns the unit that a file seems to belong to by its name or its content, if there is one.
func (f openFile) ownUnit() (unit, bool) {
	switch {
	case dsl.IsPolicyFile(f.name()):
		return unit{folder: f.folder, name: wholeFolder}, true
	case !dsl.IsImportedFile(f.name()):
		return unit{}, false
	case slices.ContainsFunc(f.headers(), isServer):
		return unit{folder: f.folder, name: f.name()}, true
	case slices.ContainsFunc(f.headers(), isCeiling):
		return unit{folder: f.folder, name: f.name(), isCeiling: true}, true
	}
	return unit{}, false
}

// isUnit reports whether a candidate is meant as a policy or a ceiling.
// Files that are named like those of a policy may be another program's, such as Vault's, or may be there to be imported.
func (w workspace) isUnit(u unit) bool {
	if u.name != wholeFolder {
		return true
	}
	var headers []assist.Header
	for _, file := range w.candidates[u] {
		headers = append(headers, file.headers()...)
	}
	if !slices.ContainsFunc(headers, isServer) {
		headers = append(headers, w.headersOnDisk(u)...)
	}
	switch {
	case slices.ContainsFunc(headers, isServer):
		return true
	case slices.ContainsFunc(headers, hasBody) && !slices.ContainsFunc(headers, assist.Header.IsKnown):
		return false
	}
	for other := range w.candidates {
		if other.folder != u.folder && w.imports(other, w.candidates[u][0]) {
			return false
		}
	}
	return true
}

// headersOnDisk returns the top-level blocks of those files of a unit that are not open.
func (w workspace) headersOnDisk(u unit) []assist.Header {
	sources, _ := w.read(u) // A unit that cannot be read is judged by its open files.
	var headers []assist.Header
	for _, source := range sources {
		if isOwn(source) && w.documentAt(u.path(source.Name)) == nil {
			headers = append(headers, assist.TopLevel(w.shownText(u, source))...)
		}
	}
	return headers
}

// unitFor returns the unit in which questions about a file are answered: its own, or else
// the one that imports it and was edited last. It returns false for any other file.
func (w workspace) unitFor(file openFile) (unit, bool) {
	if own, ok := file.ownUnit(); ok && w.isUnit(own) {
		return own, true
	}
	for _, other := range slices.Backward(w.files) {
		if u, ok := other.ownUnit(); ok && w.imports(u, file) && w.isUnit(u) {
			return u, true
		}
	}
	return unit{}, false
}

// imports reports whether a file is in a folder that the unit imports.
func (w workspace) imports(u unit, file openFile) bool {
	targets, isKnown := w.imported[u]
	if !isKnown {
		sources, _ := w.read(u) // A unit that cannot be read imports nothing.
		for _, source := range w.readImports(u, sources) {
			targets = append(targets, w.followLinks(u.path(source.Name)))
		}
		w.imported[u] = targets
	}
	return slices.Contains(targets, file.target)
}
