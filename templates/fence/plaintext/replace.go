package plaintext

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"strconv"
	"strings"
)

// Edit replaces literal text. It changes no byte outside its matches.
//
// LF and CRLF match each other, and the new lines end like the lines that they replace. There is one
// exception, so that line ends can be changed: if Old contains a CR and occurs in the text exactly,
// both Old and New are taken byte for byte.
type Edit struct {
	Old string
	New string
	// All replaces every match. Without it there must be exactly one.
	All bool
}

// LargestResult returns the most bytes that the edit can make of a text of the given size.
func (e Edit) LargestResult(size int64) int64 {
	longestNew := int64(len(e.New) + strings.Count(e.New, LF))
	if !e.All {
		return size + longestNew
	}
	shortestOld := int64(max(len(e.Old)-strings.Count(e.Old, CRLF), 1))
	return size + size/shortestOld*max(longestNew-shortestOld, 0)
}

// These are the errors of an edit, besides [AmbiguousError].
var (
	ErrEmpty    = errors.New("the text to replace is empty")
	ErrNotFound = errors.New("the text to replace was not found")
	ErrTooLarge = errors.New("the result would be too large")
)

// AmbiguousError is the error of an edit that has several matches and may replace only one.
type AmbiguousError struct {
	// Lines has the line number of each of the first matches.
	Lines []int
	// More is set if there are further matches.
	More bool
}

func (*AmbiguousError) Error() string { return "the text to replace occurs more than once" }

// JoinLines returns line numbers as a list for a reply, such as "3, 17".
func JoinLines(numbers []int) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.Itoa(number)
	}
	return strings.Join(texts, ", ")
}

// Editor edits a text in place, so that any number of edits needs only one copy of it.
type Editor struct {
	// The capacity of text is the largest size that it may reach.
	text []byte
}

// NewEditor copies the text into a buffer in which it can grow to the given size.
func NewEditor(text []byte, largest int64) *Editor {
	buffer := make([]byte, len(text), max(largest, int64(len(text))))
	copy(buffer, text)
	return &Editor{text: buffer}
}

// Text returns the text, which the next edit overwrites.
func (e *Editor) Text() []byte { return e.text }

// Apply makes an edit, and returns the offset of its first match. After an error
// of the context the text is undefined, and after any other it is unchanged.
func (e *Editor) Apply(ctx context.Context, edit Edit) (int, error) {
	if edit.Old == "" {
		return 0, ErrEmpty
	}
	plan, found := e.planEdit(ctx, edit)
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if !found {
		return 0, ErrNotFound
	}
	if !edit.All {
		if err := checkUnique(ctx, e.text, plan); err != nil {
			return 0, err
		}
	}
	headroom, err := e.measure(ctx, plan)
	if err != nil {
		return 0, err
	}
	e.rewrite(ctx, plan, headroom)
	return plan.first.start, ctx.Err()
}

// editPlan is an edit whose first match has been found.
type editPlan struct {
	finder  *finder
	first   span
	all     bool
	newText string
	// lastEnding is the line end for lines that are added to a last line that has none.
	lastEnding string
}

// planEdit finds the first match of an edit, and reports whether there is one.
func (e *Editor) planEdit(ctx context.Context, edit Edit) (editPlan, bool) {
	plan := editPlan{all: edit.All, newText: edit.New}
	tryFinder := func(sought string, exact bool) (found bool) {
		if len(sought) > len(e.text) {
			return false
		}
		plan.finder = newFinder(sought, exact)
		plan.first, found = plan.finder.find(ctx, e.text, 0)
		return found
	}
	if strings.Contains(edit.Old, "\r") {
		if tryFinder(edit.Old, true) {
			return plan, true
		}
		plan.newText = WithLF(edit.New)
	}
	if strings.Contains(plan.newText, LF) {
		plan.lastEnding = cmp.Or(LastEnding(e.text), LF)
	}
	found := tryFinder(WithLF(edit.Old), false)
	return plan, found
}

// checkUnique returns an [AmbiguousError] if the text has a second match.
func checkUnique(ctx context.Context, text []byte, plan editPlan) error {
	const mostListed = 20
	if _, found := plan.finder.findAnother(ctx, text, plan.first); !found {
		return ctx.Err()
	}
	ambiguous := &AmbiguousError{}
	line := 1
	counted := 0
	match := plan.first
	for found := true; found; match, found = plan.finder.findAnother(ctx, text, match) {
		if len(ambiguous.Lines) == mostListed {
			ambiguous.More = true
			break
		}
		line += bytes.Count(text[counted:match.start], []byte(LF))
		counted = match.start
		ambiguous.Lines = append(ambiguous.Lines, line)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return ambiguous
}

// measure returns the most that the text has grown after any of the replacements.
// It fails with ErrTooLarge if the buffer lacks that much headroom.
func (e *Editor) measure(ctx context.Context, plan editPlan) (headroom int, err error) {
	growth := 0
	for match, replacement := range plan.replacements(ctx, e.text) {
		growth += len(replacement) - (match.end - match.start)
		headroom = max(headroom, growth)
		if len(e.text)+headroom > cap(e.text) {
			return 0, ErrTooLarge
		}
	}
	return headroom, ctx.Err()
}

// rewrite moves the old text up by the headroom. It can then write the new text
// from the front, and never overwrites what it has yet to read.
func (e *Editor) rewrite(ctx context.Context, plan editPlan, headroom int) {
	buffer := e.text[:len(e.text)+headroom]
	old := buffer[headroom:]
	read := plan.first.start
	written := read
	copy(old[read:], e.text[read:])
	for match, replacement := range plan.replacements(ctx, old) {
		written += copy(buffer[written:], old[read:match.start])
		written += copy(buffer[written:], replacement)
		read = match.end
	}
	written += copy(buffer[written:], old[read:])
	e.text = buffer[:written]
}

// replacements yields each match with the bytes that take its place, which are valid until the next.
// It reads nothing of the text before the end of the match that it last yielded.
func (p editPlan) replacements(ctx context.Context, text []byte) iter.Seq2[span, []byte] {
	return func(yield func(span, []byte) bool) {
		replacement := []byte(p.newText)
		adaptsLines := !p.finder.exact && strings.Contains(p.newText, LF)
		// The end of the line that holds the match is kept, so that a long line is scanned once.
		lineFeed := -1
		ending := ""
		match := p.first
		for found := true; found; match, found = p.finder.find(ctx, text, match.end) {
			if adaptsLines {
				if lineFeed < match.end {
					lineFeed, ending = p.nextLineEnd(text, match.end)
				}
				replacement = appendWithLineEnds(replacement[:0], p.newText, text[match.start:match.end], ending)
			}
			if !yield(match, replacement) || !p.all {
				return
			}
		}
	}
}

// nextLineEnd returns the offset of the next LF, and the line end that it is part of.
func (p editPlan) nextLineEnd(text []byte, from int) (lineFeed int, ending string) {
	distance := bytes.IndexByte(text[from:], '\n')
	if distance < 0 {
		return len(text), p.lastEnding
	}
	return from + distance, endingAt(text, from+distance)
}

// appendWithLineEnds appends the new text, giving its first line the first line end of the match, its
// second line the second, and so on. Further lines end like the match's last, or with the given
// ending if the match has none. A CRLF in the new text is kept.
func appendWithLineEnds(buffer []byte, newText string, match []byte, ending string) []byte {
	for line := range strings.Lines(newText) {
		if lineFeed := bytes.IndexByte(match, '\n'); lineFeed >= 0 {
			ending = endingAt(match, lineFeed)
			match = match[lineFeed+1:]
		} else {
			match = nil
		}
		body, ended := strings.CutSuffix(line, LF)
		if ended && !strings.HasSuffix(body, "\r") {
			buffer = append(buffer, body...)
			buffer = append(buffer, ending...)
		} else {
			buffer = append(buffer, line...)
		}
	}
	return buffer
}
