package assist

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/escape"
)

// An excerpt of the policy is cut to fit a pop-up.
const (
	maxExcerptLines = 16
	maxLineLength   = 400
)

// noun says in a word or two what the member is.
func (m member) noun() string {
	switch {
	case m.local != nil:
		return "local"
	case m.path[0] == "preset":
		return fmt.Sprintf("%d patterns", len(language().Presets[m.name()]))
	case m.path[0] == "environment" && m.block == nil:
		return "string"
	}
	return keywordOf(m.path[0])
}

// help shows the member's declaration as it is written now, or else what the language says of it.
func (m member) help() string {
	switch {
	case m.local != nil:
		return m.file.excerpt(m.local.extent)
	case m.block != nil:
		return m.file.excerpt(m.block.extent)
	case m.path[0] == "preset":
		patterns := language().Presets[m.name()]
		return paragraphs(markdown.Code(spell(m.path))+": "+m.noun(), codeList(patterns))
	case m.path[0] == "environment":
		return environmentNameHelp
	case m.path[0] == "mode":
		return readonlyHelp
	}
	return ""
}

// excerpt returns a part of the file as a block of code, which its text cannot close.
func (o *outline) excerpt(at Span) string {
	// The later lines lose the indentation that is before the first.
	before := o.Text[:at.Start]
	margin := before[len(bytes.TrimRight(before, " \t")):]
	var lines []string
	for line := range bytes.Lines(o.Text[at.Start:at.End]) {
		if len(lines) == maxExcerptLines {
			lines = append(lines, "…")
			break
		}
		line = bytes.TrimRight(bytes.TrimPrefix(line, margin), "\r\n")
		lines = append(lines, escape.Printable(strings.ReplaceAll(shorten(string(line)), "\t", "  ")))
	}
	text := strings.Join(lines, "\n")
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "hcl\n" + text + "\n" + fence
}

// shorten cuts a text that is too long for a pop-up.
func shorten(text string) string {
	if utf8.RuneCountInString(text) <= maxLineLength {
		return text
	}
	return string([]rune(text)[:maxLineLength]) + "…"
}
