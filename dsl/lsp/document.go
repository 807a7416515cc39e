package lsp

import (
	"slices"
	"sync"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/assist"
)

// document is one version of a file that is open in the editor. It never changes, so a check can read it while the user types.
type document struct {
	uri string
	// path is the file's path as the editor spells it. It may lead through links.
	path    string
	version int
	text    []byte
	// headers returns the top-level blocks, also of a text that does not parse.
	headers func() []assist.Header
}

// document returns nil if no open file has the URI.
func (s *server) document(uri string) *document {
	for _, d := range s.documents {
		if d.uri == uri {
			return d
		}
	}
	return nil
}

func (s *server) open(params documentParams) {
	// An editor drops the diagnostics of a file that it closes, and may open it again with the same version.
	if told, ok := s.published[params.TextDocument.URI]; ok {
		told.Version = nil
		s.published[params.TextDocument.URI] = told
	}
	s.setText(params.TextDocument, []byte(params.TextDocument.Text))
}

func (s *server) change(params documentParams) {
	before := s.document(params.TextDocument.URI)
	if before == nil {
		return
	}
	text := before.text
	for _, change := range params.ContentChanges {
		text = applyChange(text, change)
	}
	s.setText(params.TextDocument, text)
}

// applyChange also takes a range, although the server asks for the whole text.
func applyChange(text []byte, change contentChange) []byte {
	if change.Range == nil {
		return []byte(change.Text)
	}
	index := newTextIndex(text)
	start := index.offset(change.Range.Start)
	end := max(start, index.offset(change.Range.End))
	return slices.Concat(text[:start], []byte(change.Text), text[end:])
}

func (s *server) close(params documentParams) { s.forget(params.TextDocument.URI) }

func (s *server) forget(uri string) {
	s.documents = slices.DeleteFunc(s.documents, func(d *document) bool { return d.uri == uri })
}

// setText ignores a document that is not a file, such as an old version that the editor shows from git.
// Without the files around it, it would get errors that it does not have.
func (s *server) setText(item textDocument, text []byte) {
	path, isFile := pathOf(item.URI)
	if !isFile {
		return
	}
	// Another program's file may be huge, and its tokens take a hundred times its size.
	head := text[:min(len(text), int(dsl.MaxSize))]
	s.forget(item.URI)
	s.documents = append(s.documents, &document{
		uri:     item.URI,
		path:    path,
		version: item.Version,
		text:    text,
		headers: sync.OnceValue(func() []assist.Header { return assist.TopLevel(head) }),
	})
}
