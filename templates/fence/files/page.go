package files

import (
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// noticeRoom is how many bytes of a reply are kept free for the line that says how to continue.
const noticeRoom = 96

func cutNotice(arguments string) string {
	return "\n[Cut at the result limit. Continue with " + arguments + ".]"
}

func pastEndNotice(last int64) string {
	return fmt.Sprintf("[Nothing is at that offset: the last entry is number %d.]", last)
}

// These label the counts of what a search did not look into.
const (
	unreadable     = "Files or folders that could not be read"
	skippedBinary  = "Binary files skipped"
	skippedSpecial = "Links and special files skipped"
)

func countNotice(what string, count int64) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("\n[%s: %d.]", what, count)
}

// page collects the lines of a listing from the call's offset until the result is full.
type page struct {
	text strings.Builder
	// first is the number of the page's first line, and next that of the line to be added. Lines count from 1.
	first int64
	next  int64
	// room is the most bytes that text may have.
	room int
	// full is set once a line did not fit.
	full bool
}

func newPage(call *guard.Call) *page {
	return &page{first: max(call.Arg("offset").Int(), 1), next: 1, room: call.MaxResult - noticeRoom}
}

// add appends one line, and reports whether there may be room for more.
func (p *page) add(parts ...string) bool {
	if p.next < p.first {
		p.next++
		return true
	}
	size := p.text.Len() + 1
	for _, part := range parts {
		size += len(part)
	}
	// The first line is always taken, however long it is. Otherwise the next page would start at the same line.
	if p.next > p.first {
		p.full = size > p.room
		if p.full {
			return false
		}
		p.text.WriteByte('\n')
	}
	for _, part := range parts {
		p.text.WriteString(part)
	}
	p.next++
	return true
}

// isEmpty reports whether the listing has no line at all, on this page or before it.
func (p *page) isEmpty() bool { return p.next == 1 }

// result gives the page, or the text for a listing with nothing in it.
func (p *page) result(empty string) guard.Result {
	switch {
	case p.full:
		p.text.WriteString(cutNotice(fmt.Sprintf("offset=%d", p.next)))
	case p.isEmpty():
		return guard.Text(empty)
	case p.next <= p.first:
		return guard.Text(pastEndNotice(p.next - 1))
	}
	return guard.Text(p.text.String())
}
