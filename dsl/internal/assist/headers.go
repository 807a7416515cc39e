package assist

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Header is the type and the labels of a block.
type Header struct {
	Type   string
	Labels []string
	// LacksBody is whether no brace follows. Any two words on a line make such a header.
	LacksBody bool
}

// IsKnown reports whether a policy or a ceiling has blocks of this type.
func (h Header) IsKnown() bool { return blockIn(anyFile(), h.Type) != nil }

// TopLevel returns the headers of a file's top-level blocks, also if the file does not parse.
func TopLevel(text []byte) []Header {
	var headers []Header
	for _, b := range parse(File{Text: text}).top.block.blocks {
		if !b.isStarted() {
			continue
		}
		header := Header{Type: b.keyword.text, LacksBody: !b.hasBody}
		for _, label := range b.labels {
			header.Labels = append(header.Labels, label.text)
		}
		headers = append(headers, header)
	}
	return headers
}

// ImportBlocks returns a file that parses, with only those import blocks of a text that have a name and a source.
// It copies both as they are typed, since HCL's writer would change their Unicode form.
func ImportBlocks(text []byte) []byte {
	o := parse(File{Text: text})
	var blocks []byte
	for _, m := range o.labeled(o.top.block, "import") {
		source, ok := o.plainString(m.block.attribute("source"))
		if !ok {
			continue
		}
		written := fmt.Appendf(nil, "import \"%s\" { source = \"%s\" }\n", o.source(m.block.label().at), o.source(source.at))
		// One bad escape would hide all the other imports.
		if _, problems := hclsyntax.ParseConfig(written, "", hcl.InitialPos); !problems.HasErrors() {
			blocks = append(blocks, written...)
		}
	}
	return blocks
}
