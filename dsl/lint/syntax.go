package lint

import "github.com/hashicorp/hcl/v2/hclsyntax"

// syntax is what a policy's text holds and its builds do not.
type syntax struct {
	// modes are all that are declared, even those that every environment leaves out.
	modes  []string
	locals []*hclsyntax.Attribute
	allows []*allow
	// used has an entry for each sound allow: whether it has accepted a finding.
	used map[target]bool
	// headerAround gives the first line of the block that a line is in.
	headerAround map[fileLine]int
}

type fileLine struct {
	file string
	line int
}

func (r *review) readSources(ids []string) {
	r.used, r.headerAround = map[target]bool{}, map[fileLine]int{}
	for _, block := range r.config.Syntax {
		switch block.Type {
		case "mode":
			r.modes = append(r.modes, block.Labels...)
		case "locals":
			for _, attribute := range block.Body.Attributes {
				r.locals = append(r.locals, attribute)
			}
		}
	}
	r.markBlocks(r.config.Syntax)
	for _, source := range r.config.Sources {
		r.allows = append(r.allows, readAllows(source, ids)...)
	}
	for _, a := range r.allows {
		if a.problem == "" {
			r.used[a.target] = false
		}
	}
}

// markBlocks notes the innermost block around each line.
func (s *syntax) markBlocks(blocks hclsyntax.Blocks) {
	for _, block := range blocks {
		file, header := block.TypeRange.Filename, block.TypeRange.Start.Line
		for line := header + 1; line <= block.CloseBraceRange.End.Line; line++ {
			s.headerAround[fileLine{file, line}] = header
		}
		s.markBlocks(block.Body.Blocks)
	}
}
