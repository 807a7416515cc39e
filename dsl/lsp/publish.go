package lsp

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
)

// maxDiagnostics is the most that one file shows. Pasted text that is no HCL gives one a line, which would stall the editor.
const maxDiagnostics = 500

// add records the diagnostics of a file. Several units may have some for one imported file.
func (o outcome) add(w workspace, path string, diagnostics []diagnostic) {
	open := w.documentAt(path)
	if open == nil && len(diagnostics) == 0 {
		return
	}
	uri := w.uriAt(path)
	file := publishParams{URI: uri, Diagnostics: append([]diagnostic{}, o.files[uri].Diagnostics...)}
	if open != nil {
		file.Version = &open.version
	}
	// An editor that keeps the byte order mark in its buffer counts it as a column, and dsl does not.
	hasBOM := open != nil && bytes.HasPrefix(open.text, []byte("\uFEFF"))
	for _, d := range diagnostics {
		d.Source = "fencegen"
		if hasBOM && d.Range.Start.Line == 0 {
			d.Range.Start.Character++
			d.Range.End.Character++
		}
		file.Diagnostics = append(file.Diagnostics, d)
	}
	slices.SortFunc(file.Diagnostics, compareDiagnostics)
	file.Diagnostics = slices.Compact(file.Diagnostics)
	file.Diagnostics = file.Diagnostics[:min(len(file.Diagnostics), maxDiagnostics)]
	o.files[uri] = file
}

// addUnchecked gives an empty list to each open file that is in no unit, since Neovim keeps the diagnostics of a buffer
// that is renamed. The list has no version, so it is sent once and not at each edit.
func (o outcome) addUnchecked(documents []*document) {
	for _, d := range documents {
		if _, isChecked := o.files[d.uri]; !isChecked {
			o.files[d.uri] = publishParams{URI: d.uri, Diagnostics: []diagnostic{}}
		}
	}
}

func compareDiagnostics(a, b diagnostic) int {
	return cmp.Or(
		cmp.Compare(a.Range.Start.Line, b.Range.Start.Line),
		cmp.Compare(a.Range.Start.Character, b.Range.Start.Character),
		cmp.Compare(a.Severity, b.Severity),
		cmp.Compare(a.Message, b.Message),
	)
}

// publish tells the editor of each file whose version or diagnostics have changed, and clears the files that have none now.
// It clears first, since the editor may take an old and a new URI for the same file.
func (s *server) publish(files map[string]publishParams) {
	const method = "textDocument/publishDiagnostics"
	for _, uri := range slices.Sorted(maps.Keys(s.published)) {
		if _, stays := files[uri]; !stays && len(s.published[uri].Diagnostics) > 0 {
			s.out.notify(method, publishParams{URI: uri, Diagnostics: []diagnostic{}})
		}
	}
	for _, uri := range slices.Sorted(maps.Keys(files)) {
		if !reflect.DeepEqual(files[uri], s.published[uri]) {
			s.out.notify(method, files[uri])
		}
	}
	s.published = files
}
