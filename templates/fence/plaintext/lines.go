package plaintext

import (
	"bytes"
	"strings"
)

// The two ways in which a line can end.
const (
	LF   = "\n"
	CRLF = "\r\n"
)

// WithLF turns each CRLF into LF.
func WithLF(text string) string { return strings.ReplaceAll(text, CRLF, LF) }

// WithEnding makes every line of the text end in the same way.
func WithEnding(text, ending string) string { return strings.ReplaceAll(WithLF(text), LF, ending) }

// FirstLine returns the text's first line with its line end.
func FirstLine(text []byte) []byte {
	_, rest, _ := bytes.Cut(text, []byte(LF))
	return text[:len(text)-len(rest)]
}

// LastEnding returns the last line end in the text, or "" if there is none.
func LastEnding(text []byte) string {
	lineFeed := bytes.LastIndexByte(text, '\n')
	if lineFeed < 0 {
		return ""
	}
	return endingAt(text, lineFeed)
}

// endingAt returns the line end that has its LF at the offset.
func endingAt(text []byte, lineFeed int) string {
	if lineFeed > 0 && text[lineFeed-1] == '\r' {
		return CRLF
	}
	return LF
}

func startsCRLF(text []byte, at int) bool {
	return text[at] == '\r' && at+1 < len(text) && text[at+1] == '\n'
}
