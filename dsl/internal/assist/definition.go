package assist

// Definition returns where the thing that is named at an offset is declared: a block's label without its quotes,
// or a local's name. For an import's source, that is the start of the folder's first file.
func (p Policy) Definition(file string, offset int) (Location, bool) {
	c := p.cursorAt(file, offset)
	if c == nil {
		return Location{}, false
	}
	i := c.pointedAt()
	if i < 0 {
		return Location{}, false
	}
	if in := c.tokens[i].in; in.isIn("import", "source") {
		return c.firstFileOf(in.block)
	}
	m, _, ok := c.memberAt(i)
	switch {
	case !ok || m.file == nil:
		return Location{}, false
	case m.local != nil:
		return Location{File: m.file.Name, Span: m.local.name.at}, true
	}
	return Location{File: m.file.Name, Span: m.block.label().at}, true
}

func (c *cursor) firstFileOf(importBlock *block) (Location, bool) {
	name := importBlock.label().text
	files := c.filesOf(name)
	if name == "" || len(files) == 0 {
		return Location{}, false
	}
	return Location{File: files[0].Name}, true
}
