package files

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// replacement is one edit.
type replacement struct {
	oldText, newText string
	all              bool
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// apply changes no byte outside its matches. LF and CRLF match each other, and new
// lines end as those they replace. Only an oldText that spells out a CR, and is
// found as it is, is taken byte for byte: that is how line ends can be changed.
func (r replacement) apply(text string) (string, error) {
	if r.oldText == "" {
		return "", errors.New("oldText is empty; give the text to replace")
	}
	if confine.IsUTF16(text) {
		return "", confine.ErrUTF16
	}
	searched, exact := text, false
	if strings.Contains(r.oldText, "\r") {
		if exact = strings.Contains(text, r.oldText); !exact {
			r.oldText, r.newText = withLF(r.oldText), withLF(r.newText)
		}
	}
	if !exact {
		searched = withLF(text)
	}
	first := strings.Index(searched, r.oldText)
	if first < 0 {
		return "", nearMiss(searched, r.oldText)
	}
	if !r.all && strings.Contains(searched[first+1:], r.oldText) {
		return "", ambiguity(searched, r.oldText)
	}
	out := splice{source: text, literal: len(searched) == len(text), lineEnd: -1}
	out.text.Grow(len(text) + len(r.newText))
	for {
		kept, rest, found := strings.Cut(searched, r.oldText)
		if !found {
			return out.finish(), nil
		}
		out.text.WriteString(out.take(len(kept)))
		out.put(r.newText, out.take(len(r.oldText)))
		if searched = rest; out.text.Len()+len(text)-out.at > int(confine.MaxLoad) {
			return "", fmt.Errorf("the result would be larger than %s", confine.MaxLoad)
		}
	}
}

// splice builds the new text while it moves through the old.
type splice struct {
	source string
	// literal is false where matches were found with each CRLF counted as one byte.
	literal bool
	at      int
	// lineEnd is the last LF that was looked up, kept so that a long line is scanned once.
	lineEnd int
	ending  string
	text    strings.Builder
}

// take returns the next bytes of the source, which were length bytes to the search.
func (s *splice) take(length int) string {
	start := s.at
	for !s.literal {
		pair := strings.Index(s.source[s.at:min(s.at+length+1, len(s.source))], "\r\n")
		if pair < 0 {
			break
		}
		s.at, length = s.at+pair+2, length-pair-1
	}
	s.at += length
	return s.source[start:s.at]
}

// put writes text in place of the match, with the match's line ends in turn.
func (s *splice) put(text, match string) {
	if s.literal {
		s.text.WriteString(text)
		return
	}
	ending := ""
	for line := range strings.Lines(text) {
		if end := strings.IndexByte(match, '\n'); end >= 0 {
			ending, match = endingAt(match, end), match[end+1:]
		} else if ending == "" {
			ending = s.endingHere()
		}
		if body, ended := strings.CutSuffix(line, "\n"); ended && !strings.HasSuffix(body, "\r") {
			s.text.WriteString(body)
			line = ending
		}
		s.text.WriteString(line)
	}
}

// endingHere is that of the current line, or of the one before if it is the last and has none.
func (s *splice) endingHere() string {
	if s.lineEnd >= s.at {
		return s.ending
	}
	if next := strings.IndexByte(s.source[s.at:], '\n'); next >= 0 {
		s.lineEnd, s.ending = s.at+next, endingAt(s.source, s.at+next)
	} else {
		s.lineEnd, s.ending = len(s.source), endingAt(s.source, strings.LastIndexByte(s.source, '\n'))
	}
	return s.ending
}

func endingAt(text string, lineFeed int) string {
	if lineFeed > 0 && text[lineFeed-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func (s *splice) finish() string {
	s.text.WriteString(s.source[s.at:])
	return s.text.String()
}

// ambiguity lists where the text occurs, overlaps included.
func ambiguity(text, wanted string) error {
	const most = 20
	var lines []string
	for line := 1; len(lines) <= most; {
		at := strings.Index(text, wanted)
		if at < 0 {
			break
		}
		lines = append(lines, strconv.Itoa(line+strings.Count(text[:at], "\n")))
		line, text = line+strings.Count(text[:at+1], "\n"), text[at+1:]
	}
	if len(lines) > most {
		lines[most] = "and more"
	}
	return fmt.Errorf("oldText occurs more than once, at lines %s; add the text around the one you mean, or set replaceAll", strings.Join(lines, ", "))
}
