package confine

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// mayBeMistyped reports whether a missing name is worth a search for its look-alike.
// A hyphen alone is not enough: most new files have one, and each would cost a reading of its folder.
func mayBeMistyped(name string) bool { return !isASCII(name) || strings.ContainsAny(name, ` '"`) }

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf })
}

// plainName returns a name as a model is likely to type it. Names with the same plain form are look-alikes.
func plainName(name string) string {
	if isASCII(name) || !utf8.ValidString(name) {
		return name
	}
	plain := norm.NFC.String(strings.Map(plainRune, name))
	if strings.Trim(plain, ".") == "" {
		// Without its invisible characters the name would be empty, or mean another folder.
		return name
	}
	return plain
}

// plainRune returns the key on a keyboard that stands for the character, or -1 for one that is invisible.
func plainRune(r rune) rune {
	switch r {
	case '‘', '’', '‚', '‛', 'ʼ', '′':
		return '\''
	case '“', '”', '„', '‟', '″':
		return '"'
	case '\u2010', '\u2011', '\u2012', '\u2013', '\u2014', '\u2212': // hyphens, dashes and the minus sign
		return '-'
	case '\u00AD', '\u200B', '\u200E', '\u200F', '\u2060', '\uFEFF': // the soft hyphen, zero-width spaces and direction marks
		return -1
	case '\uFE0F': // asks for an emoji in colour
		return -1
	}
	if unicode.Is(unicode.Zs, r) {
		return ' '
	}
	return r
}

// visibleForm returns the same text for names that differ only in Unicode form, or in the
// narrow space that macOS puts before "PM" in the name of a screenshot.
func visibleForm(name string) string { return strings.ReplaceAll(norm.NFC.String(name), "\u202F", " ") }
