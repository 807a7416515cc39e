package dsl

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// standIns carry text past HCL, which puts every string in Unicode form NFC.
// That would change a description, and make a path name another file. Each
// character at risk is swapped for a private one, and back when a value is read.
type standIns struct {
	of, original map[rune]rune
	next         rune
	taken        map[rune]bool
}

const firstStandIn = 0x100000

func newStandIns(sources []Source) *standIns {
	s := &standIns{of: map[rune]rune{}, original: map[rune]rune{}, taken: map[rune]bool{}, next: firstStandIn}
	for _, source := range sources {
		for _, r := range string(source.Data) {
			if r >= firstStandIn {
				s.taken[r] = true
			}
		}
	}
	return s
}

func (s *standIns) protect(text []byte) []byte {
	if !utf8.Valid(text) || norm.NFC.IsNormal(text) {
		return text
	}
	return bytes.Map(func(r rune) rune {
		if char := string(r); norm.NFC.PropertiesString(char).BoundaryBefore() && norm.NFC.IsNormalString(char) {
			return r
		}
		for s.of[r] == 0 {
			if s.next++; !s.taken[s.next] {
				s.of[r], s.original[s.next] = s.next, r
			}
		}
		return s.of[r]
	}, slices.Clip(text))
}

func (s *standIns) restore(text string) string {
	if len(s.original) == 0 {
		return text
	}
	return strings.Map(func(r rune) rune {
		if original, ok := s.original[r]; ok {
			return original
		}
		return r
	}, text)
}
