package dsl

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Format returns the files in canonical layout, as UTF-8. It fails only on a syntax error.
// A file keeps its CRLF line ends and its BOM, so that a checkout on Windows is no change.
func Format(sources []Source) ([]Source, error) {
	if len(sources) == 0 {
		return nil, ErrNoPolicy
	}
	doc, ok := parse(sources)
	if !ok {
		return nil, newError(doc)
	}
	formatted := make([]Source, len(sources))
	for i, source := range sources {
		text := hclwrite.Format(doc.sources[i].Data)
		if bytes.Contains(source.Data, []byte("\r\n")) {
			text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
		}
		if bom := []byte("\uFEFF"); bytes.HasPrefix(source.Data, bom) {
			text = append(bom, text...)
		}
		formatted[i] = Source{Name: source.Name, Data: text}
	}
	return formatted, nil
}
