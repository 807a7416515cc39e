package diff

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// printable writes as a JSON escape whatever a terminal would obey or hide, and
// breaks "##[", which a CI runner takes for a command anywhere in a line.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return strings.ReplaceAll(out.String(), "##[", `##\u005b`)
}

func shorten(args string) string { return clip(args, 300) }

func clip(text string, most int) string {
	if length := utf8.RuneCountInString(text); length > most {
		return fmt.Sprintf("%.*s… (%d more characters)", most, text, length-most)
	}
	return text
}

// code returns a Markdown code span that the text cannot close.
func code(text string) string {
	text = printable(text)
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}

// prose returns a summary as Markdown. What it quotes from the policy goes into
// code spans, the only place where GitHub makes no link of a URL or an @name.
func prose(text string) string {
	var out strings.Builder
	for {
		plain, _, found := strings.Cut(text, `"`)
		for _, r := range printable(plain) {
			if strings.ContainsRune("\\`*_[]<>&~|$#@", r) {
				out.WriteByte('\\')
			}
			out.WriteRune(r)
		}
		if !found {
			return out.String()
		}
		text = text[len(plain):]
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil || strings.HasPrefix(text[len(quoted):], `"`) {
			quoted = text
		}
		out.WriteString(code(quoted))
		text = text[len(quoted):]
	}
}
