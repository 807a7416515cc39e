package diff

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/printjson"
	"github.com/fencegen/fencegen/templates/escape"
)

// policyError is one error of an invalid policy, as JSON shows it.
type policyError struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Ref is the git ref whose version of the file has the error. It is empty for the file on disk.
	Ref     string `json:"ref,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// WriteInvalid prints, in place of a report, the errors of a policy that could not be compared.
// If the policy was read from git, ref says where. The text format is that of [dsl.Error].
func WriteInvalid(w io.Writer, invalid *dsl.Error, ref, format string) error {
	var errs []policyError
	for _, problem := range invalid.Problems {
		errs = append(errs, policyError{
			File:    problem.At.Filename,
			Line:    problem.At.Start.Line,
			Ref:     ref,
			Message: problem.Summary,
			Fix:     problem.Detail,
		})
	}
	var out strings.Builder
	switch format {
	case "text":
		fmt.Fprintln(&out, invalid)
	case "json":
		if err := printjson.Write(&out, map[string][]policyError{"errors": errs}); err != nil {
			return err
		}
	case "markdown":
		writeErrorsAsMarkdown(&out, errs)
	case "github":
		for _, e := range errs {
			out.WriteString(e.annotation())
		}
	default:
		return unknownFormat(format)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (e policyError) position() string {
	if e.Ref != "" {
		return fmt.Sprintf("%s:%d at %s", e.File, e.Line, e.Ref)
	}
	return fmt.Sprintf("%s:%d", e.File, e.Line)
}

// annotation names no file for an error at a ref, since the line in the checkout is another one.
func (e policyError) annotation() string {
	text := escape.GitHubMessage(escape.Printable(e.Message) + "\nFix: " + escape.Printable(e.Fix))
	if e.Ref != "" {
		return fmt.Sprintf("::error title=%s::%s\n", property("invalid policy, "+e.position()), text)
	}
	return fmt.Sprintf("::error file=%s,line=%d,title=invalid policy::%s\n", property(filepath.ToSlash(e.File)), e.Line, text)
}

// writeErrorsAsMarkdown puts each message in a code span, since one may hold any text of the policy.
func writeErrorsAsMarkdown(out *strings.Builder, errs []policyError) {
	fmt.Fprintf(out, "### Policy: invalid, so access was not compared (%s)\n\n", count(len(errs), "error"))
	for i, e := range errs {
		message := code(truncate(e.Message, maxMessageShown))
		fix := code(truncate(e.Fix, maxMessageShown))
		item := fmt.Sprintf("- %s: %s\n  - Fix: %s\n", code(e.position()), message, fix)
		if out.Len()+len(item) > maxMarkdownBytes {
			fmt.Fprintf(out, "\nNo room for %s. The text format lists all.\n", count(len(errs)-i, "more error"))
			return
		}
		out.WriteString(item)
	}
}
