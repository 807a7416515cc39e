package dsl

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Format returns the files in canonical layout, as UTF-8. It fails only on a syntax error.
// A file keeps its CRLF line ends and its BOM, so that a checkout on Windows is no change.
// The lock and imported files are returned as they are.
func Format(sources []Source) ([]Source, error) {
	isKept := func(source Source) bool { return source.Import != "" || IsLockFile(source.Name) }
	doc, err := parseFiles(slices.DeleteFunc(slices.Clone(sources), isKept))
	if err != nil {
		return nil, err
	}
	formatted := slices.Clone(sources)
	parsed := doc.sources
	for i, source := range sources {
		if isKept(source) {
			continue
		}
		text := hclwrite.Format(parsed[0].Data)
		parsed = parsed[1:]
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
