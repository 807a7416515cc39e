package memory

import (
	"fmt"
	"iter"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

func (c command) view() (string, error) {
	file := c.Arg("path").File()
	entry, err := c.findExisting(file, missingLong)
	if err != nil {
		return "", err
	}
	if entry.Type.IsDir() {
		return c.viewFolder(file)
	}
	if err := c.checkReserved(viewCopies * entry.Size); err != nil {
		return "", err
	}
	return c.viewFile(file)
}

// viewCopies is how many copies of a file a view holds, the store's included.
const viewCopies = 3

// nameOf returns the path as a reply shows it.
func nameOf(file confine.File) string { return plaintext.Printable(file.Name()) }

func (c command) viewFile(file confine.File) (string, error) {
	stored, err := c.tree.Read(file)
	if err != nil {
		return "", err
	}
	data := []byte(stored)
	text, err := plaintext.EncodingOf(data).Decode(c.ctx, data)
	if err != nil {
		return "", err
	}
	heading := fmt.Sprintf("Here's the content of %s with line numbers:", nameOf(file))
	if !utf8.Valid(text) {
		heading = "[Bytes that are not UTF-8 are shown as \uFFFD, and old_str cannot match them.]\n" + heading
	}
	p, err := c.page(heading, countLines(withoutBOM(text)))
	if err != nil {
		return "", err
	}
	if c.root.ExpireAfter > 0 {
		// A file that the server may only read is still worth showing.
		if err := c.tree.Touch(file); err != nil {
			c.log.Warn("a view was not recorded, so it does not put off expiry", "error", err)
		}
	}
	return p.render(numbered(text, p.first, c.MaxResult), c.MaxResult, c.Secrets()), nil
}

// page is the part of a file or listing that one reply shows. Lines count from 1.
type page struct {
	heading string
	first   int
	// last may be toTheEnd.
	last int
}

const toTheEnd = -1

// page reads view_range. A range may run past the end, but not start there.
// As in Anthropic's implementations, one that starts before the first line starts at it.
func (c command) page(heading string, lines int) (page, error) {
	bounds := c.Arg("view_range").Items()
	// Some clients fill an argument that they do not use with zeros.
	isFiller := len(bounds) == 2 && bounds[0].Int() == 0 && bounds[1].Int() == 0
	if len(bounds) == 0 || isFiller {
		return page{heading: heading, first: 1, last: toTheEnd}, nil
	}
	if len(bounds) != 2 {
		return page{}, fail("Invalid `view_range` parameter: it should be two numbers, the first and the last line")
	}
	first := max(bounds[0].Int(), 1)
	last := bounds[1].Int()
	startsPastEnd := first > int64(max(lines, 1))
	isReversed := last < first && last != toTheEnd
	if startsPastEnd || isReversed {
		return page{}, fail("Invalid `view_range` parameter: [%d, %d]. It should start within the range of lines [1, %d], and end there or later, or be -1",
			bounds[0].Int(), last, max(lines, 1))
	}
	return page{heading: heading, first: int(first), last: int(min(last, math.MaxInt32))}, nil
}

// render returns the reply for the lines, which start at p.first. If they do not fit in
// limit bytes, it stops after a whole line and says how to continue.
func (p page) render(lines iter.Seq[string], limit int, secrets *secret.Set) string {
	const noticeRoom = 200
	var reply strings.Builder
	reply.WriteString(p.heading)
	number := p.first
	for line := range lines {
		if number > p.last && p.last != toTheEnd {
			break
		}
		room := limit - noticeRoom - reply.Len()
		switch {
		case len(line) < room:
			reply.WriteString("\n" + line)
			number++
		case number == p.first:
			return fmt.Sprintf("%s\n%s\n[Cut: line %d is too long to show. Split it with str_replace, or view any later lines with view_range [%d, -1].]",
				p.heading, secrets.BlankCut(guard.Cut(line, room)), number, number+1)
		default:
			return fmt.Sprintf("%s\n[Cut: go on with view_range [%d, %d].]", reply.String(), number, p.last)
		}
	}
	return reply.String()
}
