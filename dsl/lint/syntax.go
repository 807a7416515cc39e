package lint

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// syntax is what a policy's text holds and its builds do not.
type syntax struct {
	// modes are all that are declared, even those that every environment leaves out.
	modes  []string
	locals []*hclsyntax.Attribute
	allows []*allow
	// allowsOf indexes the allows by the rule that they name.
	allowsOf map[string][]*allow
}

func (r *review) readSources() {
	r.allowsOf = map[string][]*allow{}
	for _, source := range r.config.Sources {
		file, _ := hclsyntax.ParseConfig(source.Data, source.Name, hcl.InitialPos) // dsl has found it valid
		blocks := file.Body.(*hclsyntax.Body).Blocks
		for _, block := range blocks {
			switch block.Type {
			case "mode":
				r.modes = append(r.modes, block.Labels...)
			case "locals":
				for _, attribute := range block.Body.Attributes {
					r.locals = append(r.locals, attribute)
				}
			}
		}
		r.allows = append(r.allows, readAllows(source, blocks)...)
	}
	for _, a := range r.allows {
		if a.reasoned && a.id != invalidAllow && a.id != unusedAllow {
			r.allowsOf[a.id] = append(r.allowsOf[a.id], a)
		}
	}
}

// blockEnds maps the line of each block's header to the block's last line.
func blockEnds(blocks hclsyntax.Blocks, ends map[int]int) map[int]int {
	for _, block := range blocks {
		header := block.TypeRange.Start.Line
		ends[header] = max(ends[header], block.CloseBraceRange.End.Line)
		blockEnds(block.Body.Blocks, ends)
	}
	return ends
}
