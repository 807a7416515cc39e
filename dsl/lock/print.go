package lock

import (
	"bytes"
	"strings"

	"github.com/fencegen/fencegen/templates/escape"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// printer writes JSON with sorted keys. It is written by hand because encoding/json cannot be told what to escape.
type printer struct {
	out bytes.Buffer
	// forReview indents, and escapes what a reviewer would not see.
	forReview bool
}

// compact returns the one spelling that a Definition has for a value.
func compact(v *value) policy.JSON {
	var p printer
	p.value(v, 0)
	return policy.JSON(p.out.String())
}

func (p *printer) value(v *value, depth int) {
	switch v.kind {
	case kindString:
		p.string(v.text)
	case kindList:
		p.out.WriteByte('[')
		for i, item := range v.items {
			p.startElement(i, depth+1)
			p.value(item, depth+1)
		}
		p.end(']', len(v.items), depth)
	case kindObject:
		p.out.WriteByte('{')
		for i, key := range v.keys() {
			p.startElement(i, depth+1)
			p.string(key)
			p.out.WriteByte(':')
			if p.forReview {
				p.out.WriteByte(' ')
			}
			p.value(v.members[key], depth+1)
		}
		p.end('}', len(v.members), depth)
	default:
		p.out.WriteString(v.text)
	}
}

func (p *printer) startElement(index, depth int) {
	if index > 0 {
		p.out.WriteByte(',')
	}
	p.newLine(depth)
}

func (p *printer) end(bracket byte, elements, depth int) {
	if elements > 0 {
		p.newLine(depth)
	}
	p.out.WriteByte(bracket)
}

func (p *printer) newLine(depth int) {
	if p.forReview {
		p.out.WriteByte('\n')
		p.out.WriteString(strings.Repeat("  ", depth))
	}
}

var shortEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

func (p *printer) string(text string) {
	p.out.WriteByte('"')
	for _, r := range text {
		switch {
		case shortEscapes[r] != "":
			p.out.WriteString(shortEscapes[r])
		case r < ' ' || p.forReview && escape.Invisible(r):
			p.out.WriteString(escape.JSON(r))
		default:
			p.out.WriteRune(r)
		}
	}
	p.out.WriteByte('"')
}
