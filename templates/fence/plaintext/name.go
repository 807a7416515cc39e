// Package plaintext holds the text handling that the tools share: encodings, line ends,
// replacing, and showing a name. It opens no file and knows no policy.
package plaintext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns a file's name as a reply or log shows it. A name that is not
// UTF-8, or holds a character that [Misleads], is quoted as in Go. So is one that
// could pass for a quoted name. Any other name is returned as it is.
func Printable(name string) string {
	looksQuoted := strings.HasPrefix(name, `"`) && strings.Contains(name, `\`)
	if looksQuoted || needsEscapes(name) {
		return strconv.Quote(name)
	}
	return name
}

func needsEscapes(name string) bool {
	if IsPlainASCII(name) {
		return false
	}
	var previous rune
	for _, r := range name {
		if Misleads(previous, r) {
			return true
		}
		previous = r
	}
	return !utf8.ValidString(name)
}

// Misleads reports whether a character breaks a line, reorders the text around it or
// cannot be seen. The invisible characters that scripts and emoji need do not count.
func Misleads(previous, r rune) bool {
	const (
		mongolianVowelSeparator = '\u180E'
		zeroWidthSpace          = '\u200B'
		blackFlag               = '\U0001F3F4'
	)
	switch {
	case r == zeroWidthSpace:
		// These scripts have no visible space between words.
		return !unicode.In(previous, unicode.Khmer, unicode.Lao, unicode.Myanmar, unicode.Thai)
	case isTag(r):
		// Tags spell out the region of a flag, such as that of Wales.
		return previous != blackFlag && !isTag(previous)
	case r == mongolianVowelSeparator || unicode.In(r, unicode.Join_Control, unicode.Prepended_Concatenation_Mark):
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

func isTag(r rune) bool { return '\U000E0020' <= r && r <= '\U000E007F' }

// IsPlainASCII reports whether the text has only visible ASCII characters and spaces.
func IsPlainASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
