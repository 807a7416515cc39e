package lsp

import (
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// textIndex converts between byte offsets of a text and the protocol's positions.
type textIndex struct {
	lines []line
	// units has the number of UTF-16 code units before each offset, and before the end.
	// The bytes of one character have the same number.
	units []int32
}

// line is the offsets of one line, without its line end.
type line struct{ start, end int }

// newTextIndex ends a line at LF, CRLF or CR, as the protocol does.
func newTextIndex(text []byte) textIndex {
	index := textIndex{units: make([]int32, 0, len(text)+1)}
	units := int32(0)
	start := 0
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		for range size {
			index.units = append(index.units, units)
		}
		units += int32(utf16.RuneLen(r))
		switch {
		case r == '\n' && offset > 0 && text[offset-1] == '\r':
			start = offset + 1
		case r == '\n' || r == '\r':
			index.lines = append(index.lines, line{start: start, end: offset})
			start = offset + 1
		}
		offset += size
	}
	index.lines = append(index.lines, line{start: start, end: len(text)})
	index.units = append(index.units, units)
	return index
}

// lineAt returns the number of the line that holds an offset.
func (t textIndex) lineAt(offset int) int {
	number, isStart := slices.BinarySearchFunc(t.lines, offset, func(l line, offset int) int { return l.start - offset })
	if isStart {
		return number
	}
	return number - 1
}

func (t textIndex) position(offset int) position {
	number := t.lineAt(offset)
	l := t.lines[number]
	return position{Line: number, Character: int(t.units[min(offset, l.end)] - t.units[l.start])}
}

func (t textIndex) rangeOf(start, end int) textRange {
	return textRange{Start: t.position(start), End: t.position(end)}
}

// offset returns the nearest place for a position that is outside the text or its line, or inside a character.
func (t textIndex) offset(at position) int {
	if at.Line >= len(t.lines) {
		return len(t.units) - 1
	}
	l := t.lines[max(at.Line, 0)]
	length := int(t.units[l.end] - t.units[l.start])
	character := min(max(at.Character, 0), length)
	inLine, _ := slices.BinarySearch(t.units[l.start:l.end], t.units[l.start]+int32(character))
	return l.start + inLine
}
