package dsl

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Format returns a file in canonical layout, as UTF-8. A file with CRLF line ends keeps them,
// so that a checkout on Windows is no change.
func Format(source Source) ([]byte, error) {
	doc, complete := parse([]Source{source})
	if !complete {
		return nil, newError(doc)
	}
	formatted := hclwrite.Format(doc.sources[0].Data)
	if bytes.Contains(source.Data, []byte("\r\n")) {
		formatted = bytes.ReplaceAll(formatted, []byte("\n"), []byte("\r\n"))
	}
	if bom := []byte("\uFEFF"); bytes.HasPrefix(source.Data, bom) {
		return slices.Concat(bom, formatted), nil
	}
	return formatted, nil
}
