package secret

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// minLine is the length from which a line of a value is also blanked by itself.
// A shorter one, such as "}", would blank too much other text.
const minLine = 8

// pattern is a value, or a line of one, in all its spellings.
type pattern struct {
	marker string
	// anchor is a part that every spelling has. One search for it rules them all out.
	anchor    string
	spellings []string
}

// patternsOf returns what to look for. White space around a value is left out, since programs often trim it.
// The lines of a value are looked for too, since a diff or a search shows them apart.
func patternsOf(value, marker string) []pattern {
	whole := cmp.Or(strings.TrimSpace(value), value)
	withLF := strings.ReplaceAll(whole, "\r\n", "\n")
	texts := []string{whole, withLF, strings.ReplaceAll(withLF, "\n", "\r\n")}
	for line := range strings.Lines(withLF) {
		line = strings.TrimSpace(line)
		if len(line) >= minLine {
			texts = append(texts, line)
		}
	}
	var patterns []pattern
	for _, text := range distinct(texts) {
		patterns = append(patterns, pattern{marker: marker, anchor: anchorOf(text), spellings: spellingsOf(text)})
	}
	return patterns
}

// spellingsOf returns the text as it is, percent-encoded, and quoted once or twice.
func spellingsOf(text string) []string {
	once := quotings(text)
	all := slices.Concat([]string{text, strings.ToValidUTF8(text, "\uFFFD")}, once, percentEncodings(text))
	for _, quoted := range once {
		all = append(all, quotings(quoted)...)
	}
	return distinct(all)
}

// quotings returns what stands between the quotes when the usual libraries write the text as a string.
func quotings(text string) []string {
	isHTML := func(r rune) bool { return isSeparator(r) || r == '<' || r == '>' || r == '&' }
	byNode := inJSON(text, func(rune) bool { return false })
	byPython := inJSON(text, func(r rune) bool { return r > '~' })
	byGo := inJSON(text, isHTML)
	byGoWithoutHTML := inJSON(text, isSeparator)
	byPHP := strings.ReplaceAll(byPython, "/", `\/`)
	quoted := strconv.Quote(text)
	return distinct([]string{byNode, byPython, byGo, byGoWithoutHTML, byPHP, quoted[1 : len(quoted)-1]})
}

// isSeparator reports whether a character is one of the two line ends that Go escapes in JSON and others do not.
func isSeparator(r rune) bool { return r == '\u2028' || r == '\u2029' }

// inJSON escapes what JSON requires, and each character for which alsoEscapes is true.
func inJSON(text string, alsoEscapes func(rune) bool) string {
	var escaped strings.Builder
	for _, character := range text {
		short := strings.IndexRune(shortlyEscaped, character)
		switch {
		case short >= 0:
			escaped.WriteByte('\\')
			escaped.WriteByte(shortEscapes[short])
		case character < ' ' || alsoEscapes(character):
			for _, unit := range utf16.AppendRune(nil, character) {
				fmt.Fprintf(&escaped, `\u%04x`, unit)
			}
		default:
			escaped.WriteRune(character)
		}
	}
	return escaped.String()
}

// JSON writes each character of shortlyEscaped as a backslash and the one at the same index of shortEscapes.
const (
	shortlyEscaped = "\"\\\b\f\n\r\t"
	shortEscapes   = `"\bfnrt`
)

// percentEncodings returns the text as the usual libraries put it into a URL.
func percentEncodings(text string) []string {
	inQuery := url.QueryEscape(text)
	strict := strings.ReplaceAll(inQuery, "+", "%20")
	return []string{
		inQuery,
		strict,
		url.PathEscape(text),
		url.User(text).String(),
		unescaping(strict, "/"),                // Python's quote
		unescaping(strict, "!'()*"),            // JavaScript's encodeURIComponent
		unescaping(strict, "!'()*#$&+,/:;=?@"), // JavaScript's encodeURI
		strings.ReplaceAll(unescaping(inQuery, "*"), "~", "%7E"), // JavaScript's URLSearchParams
	}
}

// unescaping undoes the percent-encoding of the given ASCII characters.
func unescaping(encoded, characters string) string {
	for _, character := range characters {
		encoded = strings.ReplaceAll(encoded, fmt.Sprintf("%%%02X", character), string(character))
	}
	return encoded
}

// anchorOf returns the longest run of characters that no spelling escapes. It may be empty.
func anchorOf(text string) string {
	anchor := ""
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r >= utf8.RuneSelf || !isPlain(byte(r)) }) {
		if len(run) > len(anchor) {
			anchor = run
		}
	}
	return anchor
}

// isPlain reports whether every spelling leaves the character as it is.
func isPlain(b byte) bool {
	isLetter := ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z')
	isDigit := '0' <= b && b <= '9'
	return isLetter || isDigit || b == '-' || b == '_' || b == '.'
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}
