package diff

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/dsl/internal/escape"
)

func shorten(args string) string { return clip(args, 300) }

func clip(text string, most int) string {
	if length := utf8.RuneCountInString(text); length > most {
		return fmt.Sprintf("%.*s… (%d more characters)", most, text, length-most)
	}
	return text
}

// code returns a Markdown code span that the text cannot close.
func code(text string) string {
	text = escape.Printable(text)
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
		for _, r := range escape.Printable(plain) {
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
