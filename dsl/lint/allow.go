package lint

import (
	"bytes"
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
	id       string
	reasoned bool
	at       hcl.Range
	// first and last are the lines that it covers. They are 0 if no code follows it.
	first, last int
	used        bool
}

// allowComment gives the ids, then the reason. \p{Z} takes in the spaces of other scripts.
var allowComment = regexp.MustCompile(`(?is)^(?:#+|//+|/\*+)[\s\p{Z}]*lint:[\s\p{Z}]*allow\b[\s\p{Z}:]*` +
	`([^\s\p{Z},:]*(?:[\s\p{Z}]*,[\s\p{Z}]*[^\s\p{Z},:]+)*)(.*)$`)

// readAllows goes by tokens, so that text in a string or a heredoc is no comment.
func readAllows(source dsl.Source, blocks hclsyntax.Blocks) []*allow {
	if !bytes.Contains(bytes.ToLower(source.Data), []byte("lint:")) {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(source.Data, source.Name, hcl.InitialPos) // dsl has found it valid
	ends := blockEnds(blocks, map[int]int{})
	cover := func(allows []*allow, line int) {
		for _, a := range allows {
			a.first, a.last = line, max(line, ends[line])
		}
	}
	var all, waiting []*allow
	codeLine, commentLine := 0, 0
	for _, token := range tokens {
		line := token.Range.Start.Line
		if line > commentLine+1 || token.Type == hclsyntax.TokenNewline && line > commentLine {
			waiting = nil
		}
		switch token.Type {
		case hclsyntax.TokenNewline, hclsyntax.TokenEOF:
		case hclsyntax.TokenComment:
			text := strings.TrimSpace(string(token.Bytes))
			commentLine = line + strings.Count(text, "\n")
			token.Range.End.Line = commentLine
			found := parseAllow(text, token.Range)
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

func parseAllow(comment string, at hcl.Range) []*allow {
	match := allowComment.FindStringSubmatch(strings.TrimSuffix(comment, "*/"))
	if match == nil {
		return nil
	}
	var allows []*allow
	reasoned := strings.ContainsFunc(match[2], unicode.IsLetter) || strings.ContainsFunc(match[2], unicode.IsDigit)
	for id := range strings.SplitSeq(strings.ToLower(match[1]), ",") {
		allows = append(allows, &allow{id: strings.TrimSpace(id), reasoned: reasoned, at: at})
	}
	return allows
}

// accept reports whether a comment covers a finding, and marks each that does as used.
func (s *syntax) accept(id string, at hcl.Range) (accepted bool) {
	for _, a := range s.allowsOf[id] {
		if a.first <= at.End.Line && at.Start.Line <= a.last && a.at.Filename == at.Filename {
			a.used, accepted = true, true
		}
	}
	return accepted
}

// problem says why the comment can accept nothing, or is empty.
func (a *allow) problem(ids []string) string {
	switch {
	case a.id == "":
		return "The comment names no rule."
	case a.id == invalidAllow || a.id == unusedAllow:
		return "No comment can accept " + a.id + "."
	case !slices.Contains(ids, a.id):
		return "There is no rule " + quoteAll([]string{a.id}) + ". " + dsl.Suggest(a.id, ids)
	case !a.reasoned:
		return "The comment gives no reason to accept " + a.id + "."
	}
	return ""
}

func checkInvalidAllows(r *review) {
	for _, a := range r.allows {
		if problem := a.problem(r.ruleIDs); problem != "" {
			r.report(a.at, "%s", problem)
		}
	}
}

func checkUnusedAllows(r *review) {
	for _, a := range r.allows {
		if !a.used && a.problem(r.ruleIDs) == "" {
			r.report(a.at, "There is no finding of %s here to accept.", a.id)
		}
	}
}
