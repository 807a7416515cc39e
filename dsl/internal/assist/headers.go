package assist

import "github.com/fencegen/fencegen/dsl"

// Header is the type and the labels of a block.
type Header struct {
	Type   string
	Labels []string
}

// TopLevel returns the headers of a file's top-level blocks, also if the file does not parse.
func TopLevel(text []byte) []Header {
	var headers []Header
	for _, b := range parse(File{Text: text}).top.block.blocks {
		if !b.isStarted() {
			continue
		}
		header := Header{Type: b.keyword.text}
		for _, label := range b.labels {
			header.Labels = append(header.Labels, label.text)
		}
		headers = append(headers, header)
	}
	return headers
}

// Imports returns the name and the source of each import block that has both, also if the file does not parse.
// A source is as it is written, so it may be one that the compiler refuses.
func Imports(text []byte) []dsl.Import {
	o := parse(File{Text: text})
	var imports []dsl.Import
	for _, m := range o.labeled(o.top.block, "import") {
		if source, ok := o.plainString(m.block.attribute("source")); ok && source.text != "" {
			imports = append(imports, dsl.Import{Name: m.name(), Source: source.text})
		}
	}
	return imports
}
