package diff

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/printjson"
	"github.com/fencegen/fencegen/templates/escape"
)

// Formats are the formats that Write takes.
var Formats = []string{"text", "json", "markdown", "github"}

// Write prints the report. Only text has colour.
func (r *Report) Write(w io.Writer, format string, colour bool) error {
	var out strings.Builder
	switch format {
	case "text":
		r.writeText(&out, colour)
	case "markdown":
		r.writeMarkdown(&out)
	case "github":
		r.writeAnnotations(&out)
	case "json":
		if err := printjson.Write(&out, r); err != nil {
			return err
		}
	default:
		return unknownFormat(format)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func unknownFormat(format string) error {
	return fmt.Errorf("there is no format %q; the formats are %s", format, strings.Join(Formats, ", "))
}

var headlines = map[Kind]string{
	Wider:    "Access is wider",
	Narrower: "Access is narrower",
	Same:     "Access is the same",
}

// describeCounts returns what follows the headline, such as " (1 wider, 2 wording)". It is empty if nothing changed.
func describeCounts(changes []mergedChange) string {
	var counts []string
	for _, kind := range displayOrder {
		if n := countOfKind(changes, kind); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, kind))
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return " (" + strings.Join(counts, ", ") + ")"
}

// The ANSI sequences that set the style of a terminal's text.
const (
	boldRed    = "\x1b[1;31m"
	green      = "\x1b[32m"
	yellow     = "\x1b[33m"
	boldYellow = "\x1b[1;33m"
	bold       = "\x1b[1m"
	resetStyle = "\x1b[0m"
)

var styles = map[Kind]string{Wider: boldRed, Review: boldYellow, Narrower: green, Wording: yellow, Same: bold}

func (r *Report) writeText(out *strings.Builder, colour bool) {
	// Each change starts with its kind, in a column of this width.
	const kindWidth = 10
	indent := strings.Repeat(" ", kindWidth)
	paint := func(kind Kind, text string) string {
		if !colour {
			return text
		}
		return styles[kind] + text + resetStyle
	}
	changes := mergeBuilds(r.Changes)
	fmt.Fprintf(out, "%s%s.\n", paint(r.Verdict, headlines[r.Verdict]), describeCounts(changes))
	for _, change := range changes {
		padding := strings.Repeat(" ", max(kindWidth-len(change.Kind), 1))
		fmt.Fprintf(out, "\n%s%s%s\n", paint(change.Kind, string(change.Kind)), padding, escape.Printable(change.shownSummary()))
		fmt.Fprintf(out, "%sat %s\n", indent, escape.Printable(change.position()+", in "+strings.Join(change.builds, ", ")))
		for _, line := range change.detailLines() {
			fmt.Fprintf(out, "%s%s\n", indent, escape.Printable(line))
		}
		for _, line := range change.Text.labelledLines() {
			out.WriteString(indent + line + "\n")
		}
	}
}

var annotationLevels = map[Kind]string{Wider: "error", Review: "warning"}

// writeAnnotations writes a workflow command of GitHub Actions for each change.
func (r *Report) writeAnnotations(out *strings.Builder) {
	changes := mergeBuilds(r.Changes)
	for _, change := range changes {
		level := cmp.Or(annotationLevels[change.Kind], "notice")
		message := escape.Printable(change.shownSummary())
		for _, line := range change.detailLines() {
			message += "\n" + escape.Printable(capitalize(line))
		}
		for _, line := range change.Text.labelledLines() {
			message += "\n" + line
		}
		file := property(filepath.ToSlash(change.File))
		title := property(string(change.Kind) + " in " + strings.Join(change.builds, ", "))
		fmt.Fprintf(out, "::%s file=%s,line=%d,title=%s::%s\n", level, file, change.Line, title, escape.GitHubMessage(message))
	}
	fmt.Fprintf(out, "%s%s.\n", headlines[r.Verdict], describeCounts(changes))
}

// property returns the text as the value of a workflow command's property.
func property(text string) string { return escape.GitHubProperty(escape.Printable(text)) }
