package diff

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/fencegen/fencegen/dsl/internal/escape"
)

// Text is both versions of a text that the model reads, whole. Either is empty if there is none.
type Text struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// textVersion is one side of a Text, ready to be shown.
type textVersion struct {
	label string
	lines []string
}

// versions leaves out a side that has no text.
func (t Text) versions() []textVersion {
	var all []textVersion
	if t.Old != "" {
		all = append(all, textVersion{label: "old", lines: visibleLines(t.Old)})
	}
	if t.New != "" {
		all = append(all, textVersion{label: "new", lines: visibleLines(t.New)})
	}
	return all
}

// labelledLines starts each line with its side, so that none can pass for a line of the report.
func (t Text) labelledLines() []string {
	var lines []string
	for _, version := range t.versions() {
		for _, line := range version.lines {
			lines = append(lines, strings.TrimSuffix(version.label+" | "+line, " "))
		}
	}
	return lines
}

// visibleLines splits a text into printable lines. It also escapes the spaces at the end of each.
func visibleLines(text string) []string {
	return texts(strings.Split(text, "\n"), func(line string) string {
		trimmed := strings.TrimRight(line, " ")
		return printable(trimmed) + strings.Repeat(`\u0020`, len(line)-len(trimmed))
	})
}

// printable is [escape.Printable], and also escapes the letters and marks that have no shape.
// A run of variation selectors, for one, can carry a whole message to a model.
func printable(text string) string {
	var out strings.Builder
	for _, r := range escape.Printable(text) {
		if !isBlank(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func isBlank(r rune) bool {
	const blankBraille = '\u2800'
	return r == blankBraille || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
