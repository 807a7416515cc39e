package lsp

import (
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/assist"
)

// cursor is a place in an open file, with the policy around it.
type cursor struct {
	workspace workspace
	unit      unit
	sources   []dsl.Source
	// policy has no Config. Only hover needs one, and to compile it takes most of an answer's time.
	policy assist.Policy
	// file is the name of the open file in the policy.
	file   string
	index  textIndex
	offset int
}

// cursorAt returns false for a file that is not open, or is no part of a unit that can be read.
// It does not wait for a check, since lint takes longer than an answer should.
func (s *server) cursorAt(params documentParams) (cursor, bool) {
	d := s.document(params.TextDocument.URI)
	if d == nil {
		return cursor{}, false
	}
	// The document goes last, so that its text counts if the file is also open by another name.
	w := newWorkspace(append(slices.Clone(s.documents), d))
	u, ok := w.unitFor(w.locate(d))
	if !ok {
		return cursor{}, false
	}
	sources, err := w.read(u)
	if err != nil {
		return cursor{}, false
	}
	c := cursor{workspace: w, unit: u, sources: sources, index: newTextIndex(d.text)}
	c.offset = c.index.offset(params.Position)
	own := slices.DeleteFunc(slices.Clone(sources), func(source dsl.Source) bool { return !isOwn(source) })
	for _, source := range slices.Concat(own, w.readImports(u, own)) {
		c.policy.Files = append(c.policy.Files, assist.File{Name: source.Name, Text: w.shownText(u, source), Import: source.Import})
		if w.documentAt(u.path(source.Name)) == d {
			c.file = source.Name
		}
	}
	return c, true
}

var itemKinds = map[assist.Kind]int{
	assist.KindBlock:     itemStruct,
	assist.KindAttribute: itemProperty,
	assist.KindReference: itemVariable,
	assist.KindValue:     itemValue,
	assist.KindFunction:  itemFunction,
}

func (s *server) complete(params documentParams) []completionItem {
	items := []completionItem{}
	c, ok := s.cursorAt(params)
	if !ok {
		return items
	}
	supported := s.client.TextDocument.Completion.CompletionItem
	for i, completion := range c.policy.Complete(c.file, c.offset) {
		item := completionItem{
			Label:            completion.Label,
			Kind:             itemKinds[completion.Kind],
			Detail:           completion.Detail,
			SortText:         fmt.Sprintf("%05d", i),
			InsertTextFormat: formatPlainText,
			TextEdit:         textEdit{Range: c.index.rangeOf(completion.Replace.Start, completion.Replace.End), NewText: completion.Text},
		}
		if completion.Help != "" {
			item.Documentation = new(markupFor(supported.DocumentationFormat, completion.Help))
		}
		if supported.SnippetSupport && completion.Snippet != "" {
			item.InsertTextFormat = formatSnippet
			item.TextEdit.NewText = completion.Snippet
		}
		items = append(items, item)
	}
	return items
}

// markupFor passes Markdown as plain text to an editor that cannot show it. It is readable as it is.
func markupFor(formats []string, markdown string) markup {
	if slices.Contains(formats, "markdown") {
		return markup{Kind: "markdown", Value: markdown}
	}
	return markup{Kind: "plaintext", Value: markdown}
}

func (s *server) hover(params documentParams) *hoverResult {
	c, ok := s.cursorAt(params)
	if !ok {
		return nil
	}
	if config, _ := c.unit.parse(c.sources); config != nil {
		s.lastValid[c.unit] = validVersion{config: config, revision: s.revision}
	}
	c.policy.Config = s.lastValid[c.unit].config
	markdown, at := c.policy.Hover(c.file, c.offset)
	if markdown == "" {
		return nil
	}
	return &hoverResult{Contents: markupFor(s.client.TextDocument.Hover.ContentFormat, markdown), Range: c.index.rangeOf(at.Start, at.End)}
}

func (s *server) definition(params documentParams) *location {
	c, ok := s.cursorAt(params)
	if !ok {
		return nil
	}
	at, found := c.policy.Definition(c.file, c.offset)
	for _, file := range c.policy.Files {
		if found && file.Name == at.File {
			return &location{URI: c.workspace.uriAt(c.unit.path(file.Name)), Range: newTextIndex(file.Text).rangeOf(at.Span.Start, at.Span.End)}
		}
	}
	return nil
}

// format returns an edit for each run of lines that changes, so that the cursor and marks elsewhere stay in place.
// A file that does not parse gets none: its diagnostics say why.
func (s *server) format(params documentParams) []textEdit {
	edits := []textEdit{}
	d := s.document(params.TextDocument.URI)
	if d == nil {
		return edits
	}
	w := newWorkspace(s.documents)
	if _, ok := w.unitFor(w.locate(d)); !ok {
		return edits
	}
	formatted, err := dsl.Format([]dsl.Source{{Name: d.path, Data: d.text}})
	if err != nil {
		return edits
	}
	index := newTextIndex(d.text)
	for _, edit := range udiff.Lines(string(d.text), string(formatted[0].Data)) {
		edits = append(edits, textEdit{Range: index.rangeOf(edit.Start, edit.End), NewText: edit.New})
	}
	return edits
}
