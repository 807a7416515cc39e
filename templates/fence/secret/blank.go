package secret

import (
	"cmp"
	"slices"
	"strings"
)

// match is one place at which a text has a value.
type match struct {
	start, end int
	marker     string
}

// matches returns every match, also those that overlap. They are sorted by start, and the longest comes first.
func (s *Set) matches(text string) []match {
	if s == nil {
		return nil
	}
	var found []match
	for _, p := range s.patterns {
		if !strings.Contains(text, p.anchor) {
			continue
		}
		for _, spelling := range p.spellings {
			for start := indexFrom(text, spelling, 0); start >= 0; start = indexFrom(text, spelling, start+1) {
				found = append(found, match{start: start, end: start + len(spelling), marker: p.marker})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return found
}

func indexFrom(text, wanted string, from int) int {
	index := strings.Index(text[from:], wanted)
	if index < 0 {
		return -1
	}
	return from + index
}

// Holds reports whether Blank would find a value in the text.
func (s *Set) Holds(text string) bool { return len(s.matches(text)) > 0 }

// Blank returns the text with each value replaced by its marker. Values that overlap leave no byte of either.
func (s *Set) Blank(text string) string { return s.BlankPart(text, 0, len(text)) }

// BlankPart returns text[start:end], blanked. A value that lies only partly in it is replaced too.
func (s *Set) BlankPart(text string, start, end int) string {
	found := s.matches(text)
	if len(found) == 0 {
		return text[start:end]
	}
	r := replacer{done: start}
	return r.replace(text, found, end)
}

// BlankCut is Blank for a text whose rest has been lost. It also drops an end that may be the start of a value.
func (s *Set) BlankCut(text string) string { return s.BlankPart(text, 0, s.startOfPartialValue(text)) }

// replacer goes through a text once, in one piece or in several.
type replacer struct {
	// done is how much of the text has been copied or replaced.
	done int
	// marker is the latest that was written.
	marker string
}

// replace returns the blanked text from r.done to end. It leaves r.done after end if a value reaches past that.
func (r *replacer) replace(text string, found []match, end int) string {
	var blanked strings.Builder
	for _, m := range found {
		if m.start >= end {
			break
		}
		if m.end <= r.done {
			continue
		}
		overlaps := m.start < r.done
		if !overlaps {
			blanked.WriteString(text[r.done:m.start])
		}
		if !overlaps || m.marker != r.marker {
			blanked.WriteString(m.marker)
		}
		r.done = m.end
		r.marker = m.marker
	}
	if r.done < end {
		blanked.WriteString(text[r.done:end])
		r.done = end
	}
	return blanked.String()
}

// startOfPartialValue returns the first offset from which the rest of the text is the start of a value, and
// not all of it. If there is none, it returns the text's length.
func (s *Set) startOfPartialValue(text string) int {
	first := len(text)
	if s == nil {
		return first
	}
	for _, p := range s.patterns {
		for _, spelling := range p.spellings {
			for at := max(len(text)-len(spelling)+1, 0); at < first; at++ {
				if text[at] == spelling[0] && strings.HasPrefix(spelling, text[at:]) {
					first = at
				}
			}
		}
	}
	return first
}
