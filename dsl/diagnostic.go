package dsl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl/internal/escape"
)

// Problem is one mistake in a policy.
type Problem struct {
	At      hcl.Range
	Summary string
	// Detail says how to mend it.
	Detail string
}

// Error is every mistake in a policy, in the order of the source.
type Error struct {
	Problems []Problem
	lines    map[string][]string
}

func newError(doc *document) *Error {
	e := &Error{lines: map[string][]string{}}
	for _, source := range doc.sources {
		e.lines[source.Name] = strings.Split(string(source.Data), "\n")
	}
	for _, p := range doc.problems {
		e.Problems = append(e.Problems, Problem{p.At, doc.standIns.restore(p.Summary), doc.standIns.restore(p.Detail)})
	}
	slices.SortFunc(e.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.At.Filename, b.At.Filename), a.At.Start.Byte-b.At.Start.Byte,
			cmp.Compare(a.Summary, b.Summary), cmp.Compare(a.Detail, b.Detail))
	})
	e.Problems = slices.Compact(e.Problems)
	return e
}

// Error shows each problem with its source line, as editors and terminals can follow it.
func (e *Error) Error() string {
	var text strings.Builder
	for _, p := range e.Problems {
		fmt.Fprintf(&text, "%s:%d:%d: %s\n", p.At.Filename, p.At.Start.Line, p.At.Start.Column, printable(p.Summary))
		if lines := e.lines[p.At.Filename]; p.At.Start.Line >= 1 && p.At.Start.Line <= len(lines) {
			fmt.Fprintf(&text, "%5d | %s\n", p.At.Start.Line, printable(fmt.Sprintf("%.200s", lines[p.At.Start.Line-1])))
		}
		fmt.Fprintf(&text, "      = %s\n\n", printable(p.Detail))
	}
	if len(e.Problems) == 1 {
		return text.String() + "The policy has 1 error."
	}
	return text.String() + fmt.Sprintf("The policy has %d errors.", len(e.Problems))
}

var oneLine = strings.NewReplacer("\t", " ", "\n", " ")

func printable(text string) string { return escape.Printable(oneLine.Replace(text)) }

type problems []Problem

func (p *problems) add(at hcl.Range, summary, detail string, args ...any) {
	*p = append(*p, Problem{at, summary, fmt.Sprintf(detail, args...)})
}

func (p *problems) addHCL(diagnostics hcl.Diagnostics, fallback hcl.Range) {
	for _, d := range diagnostics {
		*p = append(*p, Problem{*cmp.Or(d.Subject, &fallback), d.Summary, d.Detail})
	}
}

func (p *problems) duplicate(kind, name string, at, first hcl.Range) {
	if name != "" {
		kind += fmt.Sprintf(" %q", name)
	}
	p.add(at, "Duplicate "+kind, "It is also declared at %s:%d. Remove or rename one of the two.", first.Filename, first.Start.Line)
}

// Suggest returns a sentence that offers the known name nearest to a wrong one, or lists them.
func Suggest(wrong string, known []string) string {
	const mostListed, mostCompared, longestCompared = 24, 200, 40
	known = slices.Sorted(slices.Values(known[:min(len(known), mostCompared)]))
	best, distance := "", min(max(len(wrong)/3, 2), 4)+1
	for _, name := range known {
		if len(wrong) > longestCompared || max(len(wrong)-len(name), len(name)-len(wrong)) >= distance {
			continue
		}
		if d := levenshtein.Distance(strings.ToLower(wrong), strings.ToLower(name), nil); d < distance {
			best, distance = name, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("Did you mean %q?", best)
	case len(known) == 0:
		return "There are none to choose from."
	case len(known) > mostListed:
		known = append(known[:mostListed], "…")
	}
	return "Choose from: " + strings.Join(known, ", ") + "."
}
