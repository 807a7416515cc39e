package lint

// This file reads the lint:allow comments, and decides which findings they accept.

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

// allow is one rule id in a lint:allow comment.
type allow struct {
	id string
	// at is the comment itself.
	at hcl.Range
	// codeLine is the line of code that the comment is on or directly above. It is 0 if there is none.
	codeLine int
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
	return target{id: a.id, where: fileLine{file: a.at.Filename, line: a.codeLine}}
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
	for _, source := range config.Sources {
		s.all = append(s.all, readAllows(source)...)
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

// readAllows reads tokens and not lines, so that text in a string or a heredoc is not taken for a comment.
func readAllows(source dsl.Source) []allow {
	if !bytes.Contains(bytes.ToLower(source.Data), []byte("lint:")) {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(source.Data, source.Name, hcl.InitialPos) // The policy is valid.
	var all []allow
	// waiting has the indexes of the comments that stand above code which has not been read yet.
	var waiting []int
	lastCodeLine := 0
	lastCommentLine := 0
	for _, token := range tokens {
		line := token.Range.Start.Line
		switch token.Type {
		case hclsyntax.TokenEOF:
			// Comments that are still waiting have no code below them.
		case hclsyntax.TokenNewline:
			if line > lastCommentLine {
				// A blank line separates a comment from the code below.
				waiting = nil
			}
		case hclsyntax.TokenComment:
			// The token of a line comment includes its line break, which is not part of the comment.
			text := strings.TrimSpace(string(token.Bytes))
			lastCommentLine = line + strings.Count(text, "\n")
			at := token.Range
			at.End.Line = lastCommentLine
			for _, a := range parseAllow(text, at) {
				if line == lastCodeLine {
					a.codeLine = line
				} else {
					waiting = append(waiting, len(all))
				}
				all = append(all, a)
			}
		default:
			for _, i := range waiting {
				all[i].codeLine = line
			}
			waiting = nil
			lastCodeLine = line
		}
	}
	return all
}

// The parts of allowComment. \p{Z} adds the spaces of other scripts to those of ASCII.
const (
	commentStart  = `(?:#+|//+|/\*+)`
	spaces        = `[\s\p{Z}]*`
	spacesOrColon = `[\s\p{Z}:]*`
	idCharacter   = `[^\s\p{Z},:]`
	idList        = idCharacter + `*(?:` + spaces + `,` + spaces + idCharacter + `+)*`
)

// allowComment captures the rule ids, and then the reason.
var allowComment = regexp.MustCompile(`(?is)^` + commentStart + spaces + `lint:` + spaces + `allow\b` + spacesOrColon + `(` + idList + `)(.*)$`)

// parseAllow returns nothing for an ordinary comment.
func parseAllow(comment string, at hcl.Range) []allow {
	match := allowComment.FindStringSubmatch(strings.TrimSuffix(comment, "*/"))
	if match == nil {
		return nil
	}
	ids := strings.ToLower(match[1])
	reason := match[2]
	var allows []allow
	for id := range strings.SplitSeq(ids, ",") {
		id = strings.TrimSpace(id)
		allows = append(allows, allow{id: id, at: at, problem: problemWith(id, reason)})
	}
	return allows
}

// problemWith says what is wrong with a comment that names the rule and gives the reason, or returns "".
func problemWith(id, reason string) string {
	known := ruleIDs()
	hasReason := strings.ContainsFunc(reason, unicode.IsLetter) || strings.ContainsFunc(reason, unicode.IsDigit)
	switch {
	case id == "":
		return "The comment names no rule."
	case id == invalidAllow || id == unusedAllow:
		return "No comment can accept " + id + "."
	case !slices.Contains(known, id):
		return fmt.Sprintf("There is no rule %.60q. %s", id, dsl.Suggest(id, known))
	case !hasReason:
		return "The comment gives no reason to accept " + id + "."
	}
	return ""
}

func checkInvalidAllows(r *review) {
	for _, a := range r.allows.all {
		if a.problem != "" {
			r.report(a.at, "%s", a.problem)
		}
	}
}

func checkUnusedAllows(r *review) {
	for _, a := range r.allows.all {
		if a.problem == "" && !r.allows.used[a.target()] {
			r.report(a.at, "There is no finding of %s here to accept.", a.id)
		}
	}
}
