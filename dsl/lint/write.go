package lint

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/escape"
)

// Formats are those that [Write] takes. The first is the one for people.
var Formats = []string{"text", "json", "github", "sarif"}

// Write prints findings as a [Report] that says nothing of warnings.
func Write(w io.Writer, findings []Finding, format string) error {
	return Report{Findings: findings}.Write(w, format)
}

// Write prints the findings, then the warnings. With none, text and github print nothing, and json and sarif an empty report.
func (r Report) Write(w io.Writer, format string) error {
	switch format {
	case "text":
		return r.writeLines(w, entry.text)
	case "github":
		return r.writeLines(w, entry.annotation)
	case "json":
		if r.Findings == nil {
			r.Findings = []Finding{}
		}
		return writeJSON(w, r)
	case "sarif":
		return writeJSON(w, newSARIF(r.entries()))
	}
	return fmt.Errorf("there is no format %q; the formats are %s", format, strings.Join(Formats, ", "))
}

// level is how grave an entry is, in the words of both SARIF and GitHub Actions.
type level string

const (
	levelError   level = "error"
	levelWarning level = "warning"
)

// entry is a finding or a warning, for the formats that show both in one list.
type entry struct {
	Finding
	level level
}

func (r Report) entries() []entry {
	var entries []entry
	for _, finding := range r.Findings {
		entries = append(entries, entry{Finding: finding, level: levelError})
	}
	for _, warning := range r.Warnings {
		entries = append(entries, entry{Finding: warning, level: levelWarning})
	}
	return entries
}

func (r Report) writeLines(w io.Writer, lines func(entry) string) error {
	for _, e := range r.entries() {
		if _, err := io.WriteString(w, lines(e)); err != nil {
			return err
		}
	}
	return nil
}

// writeJSON breaks "##[", which a CI runner takes for a command. In JSON it can stand only inside a string.
func writeJSON[T any](w io.Writer, report T) error {
	encoded, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, strings.ReplaceAll(string(encoded), "##[", `##\u005b`))
	return err
}

// summary is the message, with the environments that it holds for.
func (f Finding) summary() string {
	if len(f.Environments) == 0 {
		return f.Message
	}
	return f.Message + " (environment " + strings.Join(f.Environments, ", ") + ")"
}

func (e entry) text() string {
	label := e.Rule
	if e.level == levelWarning {
		label = "warning: " + label
	}
	position := fmt.Sprintf("%s:%d:%d", escape.Printable(e.File), e.Line, e.Column)
	return fmt.Sprintf("%s: %s: %s\n  Fix: %s\n", position, label, escape.Printable(e.summary()), escape.Printable(e.Fix))
}

// annotation is a workflow command of GitHub Actions.
func (e entry) annotation() string {
	file := escape.GitHubProperty(filepath.ToSlash(filepath.Clean(e.File)))
	title := escape.GitHubProperty(e.Rule)
	message := escape.GitHubMessage(escape.Printable(e.summary()) + "\nFix: " + escape.Printable(e.Fix))
	return fmt.Sprintf("::%s file=%s,line=%d,endLine=%d,title=%s::%s\n", e.level, file, e.Line, e.EndLine, title, message)
}
