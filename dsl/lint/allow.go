package lint

// This file decides which findings the lint:allow comments accept.

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/waiver"
)

// allow is one rule id in a lint:allow comment.
type allow struct {
	waiver.Waiver
	// problem says why the comment can accept nothing. It is empty if the comment is valid.
	problem string
}

// target is the findings of one rule on one line.
type target struct {
	id    string
	where fileLine
}

type fileLine struct {
	file string
	line int
}

func (a allow) target() target {
	return target{id: a.Rule, where: fileLine{file: a.At.Filename, line: a.CodeLine}}
}

// allowSet is all the lint:allow comments of a policy.
type allowSet struct {
	all []allow
	// used has an entry for the target of each valid comment. It is true once that has accepted a finding.
	used map[target]bool
	// enclosingHeader maps a line to the first line of the innermost block around it.
	enclosingHeader map[fileLine]int
}

func newAllowSet(config *dsl.Config) *allowSet {
	s := &allowSet{used: map[target]bool{}, enclosingHeader: map[fileLine]int{}}
	s.indexBlocks(config.Syntax)
	for _, w := range waiver.Read(config) {
		s.all = append(s.all, allow{Waiver: w, problem: problemWith(w)})
	}
	for _, a := range s.all {
		if a.problem == "" {
			s.used[a.target()] = false
		}
	}
	return s
}

// indexBlocks fills in enclosingHeader. An inner block comes later, and so overwrites the one around it.
func (s *allowSet) indexBlocks(blocks hclsyntax.Blocks) {
	for _, block := range blocks {
		header := block.TypeRange.Start.Line
		for line := header + 1; line <= block.CloseBraceRange.End.Line; line++ {
			s.enclosingHeader[fileLine{file: block.TypeRange.Filename, line: line}] = header
		}
		s.indexBlocks(block.Body.Blocks)
	}
}

// accept reports whether a comment accepts a finding of the rule, and marks each one that does as used.
// Such a comment belongs to one of the finding's own lines, or to the header of a block around it.
func (s *allowSet) accept(id string, at hcl.Range) bool {
	accepted := false
	try := func(line int) {
		key := target{id: id, where: fileLine{file: at.Filename, line: line}}
		if _, ok := s.used[key]; ok {
			s.used[key] = true
			accepted = true
		}
	}
	for line := at.Start.Line + 1; line <= at.End.Line; line++ {
		try(line)
	}
	line := at.Start.Line
	for line > 0 {
		try(line)
		line = s.enclosingHeader[fileLine{file: at.Filename, line: line}]
	}
	return accepted
}

// problemWith says what is wrong with a comment, or returns "".
func problemWith(w waiver.Waiver) string {
	id := w.Rule
	known := ruleIDs()
	switch {
	case id == "":
		return "The comment names no rule."
	case id == invalidAllow || id == unusedAllow || isCeilingRule(id):
		return "No comment can accept " + id + "."
	case !slices.Contains(known, id):
		return fmt.Sprintf("There is no rule %.60q. %s", id, dsl.Suggest(id, known))
	case !w.HasReason():
		return "The comment gives no reason to accept " + id + "."
	}
	return ""
}

func checkInvalidAllows(r *review) {
	for _, a := range r.allows.all {
		if a.problem == "" {
			continue
		}
		text := wording{message: a.problem}
		if isCeilingRule(a.Rule) {
			text.fix = "Remove the comment. Keep within the ceiling, or ask the ceiling's owner to raise it."
		}
		r.reportWorded(a.At, text)
	}
}

func checkUnusedAllows(r *review) {
	for _, a := range r.allows.all {
		if a.problem == "" && !r.allows.used[a.target()] {
			r.report(a.At, "There is no finding of %s here to accept.", a.Rule)
		}
	}
}
