package lint

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/escape"
)

// Formats are those that [Write] takes. The first is the one for people.
var Formats = []string{"text", "json", "github", "sarif"}

// Write prints the findings. With none, text and github print nothing, and json and sarif an empty report.
func Write(w io.Writer, findings []Finding, format string) error {
	switch format {
	case "text":
		return writeLines(w, findings, Finding.text)
	case "github":
		return writeLines(w, findings, Finding.annotation)
	case "json":
		return writeJSON(w, map[string][]Finding{"findings": append([]Finding{}, findings...)})
	case "sarif":
		return writeJSON(w, newSARIF(findings))
	}
	return fmt.Errorf("there is no format %q; the formats are %s", format, strings.Join(Formats, ", "))
}

func writeLines(w io.Writer, findings []Finding, lines func(Finding) string) error {
	for _, finding := range findings {
		if _, err := io.WriteString(w, lines(finding)); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON[T any](w io.Writer, report T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

// summary is the message, with the environments that it holds for.
func (f Finding) summary() string {
	if len(f.Environments) == 0 {
		return f.Message
	}
	return f.Message + " (environment " + strings.Join(f.Environments, ", ") + ")"
}

func (f Finding) text() string {
	return fmt.Sprintf("%s:%d:%d: %s: %s\n  Fix: %s\n", escape.Printable(f.File), f.Line, f.Column, f.Rule, escape.Printable(f.summary()), f.Fix)
}

// annotation is a workflow command of GitHub Actions.
func (f Finding) annotation() string {
	return fmt.Sprintf("::error file=%s,line=%d,endLine=%d,title=%s::%s\n",
		escape.GitHubProperty(filepath.ToSlash(filepath.Clean(f.File))), f.Line, f.EndLine, escape.GitHubProperty(f.Rule),
		escape.GitHubMessage(escape.Printable(f.summary())+"\nFix: "+f.Fix))
}
