package diff

import (
	"strings"

	"github.com/fencegen/fencegen/templates/escape"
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
		return escape.Printable(trimmed) + strings.Repeat(`\u0020`, len(line)-len(trimmed))
	})
}
