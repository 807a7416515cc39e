package dsl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/escape"
)

// Problem is one mistake in a policy.
type Problem struct {
	// At is a range of the file's [Source.Text].
	At      hcl.Range
	Summary string
	// Detail says how to mend it.
	Detail string
}

// Error is every mistake in a policy, in the order of the source.
type Error struct {
	Problems []Problem
	// subject is what has the mistakes, such as "ceiling". If it is empty, that is a policy.
	subject string
	// lines has the lines of each file, by its name.
	lines map[string][]string
}

func newError(doc *document) *Error {
	e := &Error{subject: doc.topLevel.name, lines: map[string][]string{}}
	for _, source := range doc.sources {
		e.lines[source.Name] = strings.Split(string(source.Data), "\n")
	}
	for _, p := range doc.problems {
		p.Summary = doc.standIns.restore(p.Summary)
		p.Detail = doc.standIns.restore(p.Detail)
		e.Problems = append(e.Problems, p)
	}
	// Problems are found in no fixed order, and some more than once.
	slices.SortFunc(e.Problems, func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.At.Filename, b.At.Filename),
			cmp.Compare(a.At.Start.Byte, b.At.Start.Byte),
			cmp.Compare(a.Summary, b.Summary),
			cmp.Compare(a.Detail, b.Detail),
		)
	})
	e.Problems = slices.Compact(e.Problems)
	return e
}

// Error shows each problem with its source line. Positions are written file:line:column, which editors and terminals link.
func (e *Error) Error() string {
	var text strings.Builder
	for _, p := range e.Problems {
		line := p.At.Start.Line
		fmt.Fprintf(&text, "%s:%d:%d: %s\n", p.At.Filename, line, p.At.Start.Column, printable(p.Summary))
		if lines := e.lines[p.At.Filename]; line >= 1 && line <= len(lines) {
			shortened := fmt.Sprintf("%.200s", lines[line-1])
			fmt.Fprintf(&text, "%5d | %s\n", line, printable(shortened))
		}
		fmt.Fprintf(&text, "      = %s\n\n", printable(p.Detail))
	}
	subject := cmp.Or(e.subject, policyFile.name)
	if len(e.Problems) == 1 {
		return text.String() + fmt.Sprintf("The %s has 1 error.", subject)
	}
	return text.String() + fmt.Sprintf("The %s has %d errors.", subject, len(e.Problems))
}

var oneLine = strings.NewReplacer("\t", " ", "\n", " ")

// printable makes a policy's text safe for a terminal: one line, with control characters escaped.
func printable(text string) string { return escape.Printable(oneLine.Replace(text)) }

// quoted quotes a policy's text for a message, cut to 100 characters.
func quoted(text string) string { return strconv.Quote(fmt.Sprintf("%.100s", text)) }

func fileAndLine(at hcl.Range) string { return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line) }

// problems collects mistakes as they are found.
type problems []Problem

// add reports a mistake. The detail is a format for args, and the summary is plain text.
func (p *problems) add(at hcl.Range, summary, detail string, args ...any) {
	*p = append(*p, Problem{At: at, Summary: summary, Detail: fmt.Sprintf(detail, args...)})
}

// addHCL reports HCL's diagnostics. One that has no position gets the fallback.
func (p *problems) addHCL(diagnostics hcl.Diagnostics, fallback hcl.Range) {
	for _, d := range diagnostics {
		at := fallback
		if d.Subject != nil {
			at = *d.Subject
		}
		*p = append(*p, Problem{At: at, Summary: d.Summary, Detail: d.Detail})
	}
}

// duplicate reports the second of two things of one kind and name. The name is "" if there may be only one of the kind.
func (p *problems) duplicate(kind, name string, at, first hcl.Range) {
	summary := "Duplicate " + kind
	if name != "" {
		summary += fmt.Sprintf(" %q", name)
	}
	p.add(at, summary, "It is also declared at %s. Remove or rename one of the two.", fileAndLine(first))
}
