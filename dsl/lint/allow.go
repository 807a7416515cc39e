package lint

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
	target
	at hcl.Range
	// problem says why it can accept nothing, or is empty.
	problem string
}

// target is a rule, and the line of code that a comment is on or above: 0 if there is none.
type target struct {
	id string
	fileLine
}

// allowComment gives the ids, then the reason. \p{Z} takes in the spaces of other scripts.
var allowComment = regexp.MustCompile(`(?is)^(?:#+|//+|/\*+)[\s\p{Z}]*lint:[\s\p{Z}]*allow\b[\s\p{Z}:]*` +
	`([^\s\p{Z},:]*(?:[\s\p{Z}]*,[\s\p{Z}]*[^\s\p{Z},:]+)*)(.*)$`)

// readAllows goes by tokens, so that text in a string or a heredoc is no comment.
func readAllows(source dsl.Source, ids []string) []*allow {
	if !bytes.Contains(bytes.ToLower(source.Data), []byte("lint:")) {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(source.Data, source.Name, hcl.InitialPos) // dsl has found it valid
	cover := func(allows []*allow, line int) {
		for _, a := range allows {
			a.fileLine = fileLine{source.Name, line}
		}
	}
	var all, waiting []*allow
	codeLine, commentLine := 0, 0
	for _, token := range tokens {
		line := token.Range.Start.Line
		if token.Type == hclsyntax.TokenNewline && line > commentLine {
			waiting = nil // a blank line parts a comment from the code below
		}
		switch token.Type {
		case hclsyntax.TokenNewline, hclsyntax.TokenEOF:
		case hclsyntax.TokenComment:
			text := strings.TrimSpace(string(token.Bytes))
			commentLine = line + strings.Count(text, "\n")
			token.Range.End.Line = commentLine
			found := parseAllow(text, token.Range, ids)
			if all = append(all, found...); line == codeLine {
				cover(found, line)
			} else {
				waiting = append(waiting, found...)
			}
		default:
			cover(waiting, line)
			waiting, codeLine = nil, line
		}
	}
	return all
}

func parseAllow(comment string, at hcl.Range, ids []string) []*allow {
	match := allowComment.FindStringSubmatch(strings.TrimSuffix(comment, "*/"))
	if match == nil {
		return nil
	}
	var allows []*allow
	for id := range strings.SplitSeq(strings.ToLower(match[1]), ",") {
		a := &allow{target: target{id: strings.TrimSpace(id)}, at: at}
		switch {
		case a.id == "":
			a.problem = "The comment names no rule."
		case a.id == invalidAllow || a.id == unusedAllow:
			a.problem = "No comment can accept " + a.id + "."
		case !slices.Contains(ids, a.id):
			a.problem = fmt.Sprintf("There is no rule %.60q. %s", a.id, dsl.Suggest(a.id, ids))
		case !strings.ContainsFunc(match[2], unicode.IsLetter) && !strings.ContainsFunc(match[2], unicode.IsDigit):
			a.problem = "The comment gives no reason to accept " + a.id + "."
		}
		allows = append(allows, a)
	}
	return allows
}

// accept reports whether a comment covers a finding, and marks each that does as used.
func (s *syntax) accept(id string, at hcl.Range) (accepted bool) {
	try := func(line int) {
		key := target{id, fileLine{at.Filename, line}}
		if _, allowed := s.used[key]; allowed {
			s.used[key], accepted = true, true
		}
	}
	for line := at.End.Line; line > at.Start.Line; line-- {
		try(line)
	}
	for line := at.Start.Line; line > 0; line = s.headerAround[fileLine{at.Filename, line}] {
		try(line)
	}
	return accepted
}

func checkInvalidAllows(r *review) {
	for _, a := range r.allows {
		if a.problem != "" {
			r.report(a.at, "%s", a.problem)
		}
	}
}

func checkUnusedAllows(r *review) {
	for _, a := range r.allows {
		if a.problem == "" && !r.used[a.target] {
			r.report(a.at, "There is no finding of %s here to accept.", a.id)
		}
	}
}
