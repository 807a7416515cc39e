package assist

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

func blocks(text []byte) hclsyntax.Blocks {
	file, _ := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	return file.Body.(*hclsyntax.Body).Blocks
}

// Complete returns what may be written at an offset, best first.
func (p Policy) Complete(file string, offset int) []Completion {
	var found []Completion
	for _, block := range dsl.Describe().Blocks {
		found = append(found, Completion{Label: block.Name, Help: block.Help, Replace: Span{Start: offset, End: offset}, Text: block.Name})
	}
	return found
}

// Hover describes the word at an offset.
func (p Policy) Hover(file string, offset int) (markdown string, at Span) { return "", Span{} }

// Definition finds what the reference at an offset names.
func (p Policy) Definition(file string, offset int) (Location, bool) { return Location{}, false }

// Imports returns the names and sources of a file's import blocks.
func Imports(text []byte) []dsl.Import {
	var imports []dsl.Import
	for _, block := range blocks(text) {
		if source := block.Body.Attributes["source"]; block.Type == "import" && len(block.Labels) == 1 && source != nil {
			if template, ok := source.Expr.(*hclsyntax.TemplateExpr); ok && template.IsStringLiteral() {
				value, _ := template.Value(nil)
				imports = append(imports, dsl.Import{Name: block.Labels[0], Source: value.AsString()})
			}
		}
	}
	return imports
}

// TopLevel returns the headers of a file's top-level blocks.
func TopLevel(text []byte) []Header {
	var headers []Header
	for _, block := range blocks(text) {
		headers = append(headers, Header{Type: block.Type, Labels: block.Labels})
	}
	return headers
}
