package dsl

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Format returns the files in canonical layout, as UTF-8. It needs only sound syntax.
// A file keeps its CRLF line ends and its BOM, so that a checkout on Windows is no change.
func Format(sources []Source) ([]Source, error) {
	doc, complete := parse(sources)
	if !complete {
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
		formatted[i] = Source{source.Name, text}
	}
	return formatted, nil
}
