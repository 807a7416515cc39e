// Package waiver reads the lint:allow comments of a policy. Package lint decides which findings they accept.
package waiver

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

// Waiver is one rule id in a lint:allow comment.
type Waiver struct {
	// Rule is in lower case. It may be empty or name no rule, which lint reports.
	Rule string
	// Reason is the rest of the comment, with one space between its words.
	Reason string
	// At is the comment itself.
	At hcl.Range
	// CodeLine is the line of code that the comment is on or directly above. It is 0 if there is none.
	CodeLine int
}

// HasReason reports whether the reason has a letter or a digit. A comment without one accepts nothing.
func (w Waiver) HasReason() bool {
	return strings.ContainsFunc(w.Reason, unicode.IsLetter) || strings.ContainsFunc(w.Reason, unicode.IsDigit)
}

// Read returns the waivers of the policy's own files, in the order of the source.
// An imported file has none, since no finding is reported there and the policy's authors may be unable to edit it.
func Read(config *dsl.Config) []Waiver {
	var all []Waiver
	for _, source := range config.Sources {
		if source.Import == "" {
			all = append(all, readFile(source)...)
		}
	}
	return all
}

// readFile reads tokens and not lines, so that text in a string or a heredoc is not taken for a comment.
func readFile(source dsl.Source) []Waiver {
	if !bytes.Contains(bytes.ToLower(source.Data), []byte("lint:")) {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(source.Data, source.Name, hcl.InitialPos) // The policy is valid.
	var all []Waiver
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
			for _, w := range parse(text, at) {
				if line == lastCodeLine {
					w.CodeLine = line
				} else {
					waiting = append(waiting, len(all))
				}
				all = append(all, w)
			}
		default:
			for _, i := range waiting {
				all[i].CodeLine = line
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

// parse returns nothing for an ordinary comment.
func parse(comment string, at hcl.Range) []Waiver {
	match := allowComment.FindStringSubmatch(strings.TrimSuffix(comment, "*/"))
	if match == nil {
		return nil
	}
	ids := strings.ToLower(match[1])
	// A colon or a dash may stand between the rule and the reason.
	words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(match[2]), ":"))
	if len(words) > 0 && strings.Trim(words[0], "-–—") == "" {
		words = words[1:]
	}
	reason := strings.Join(words, " ")
	var all []Waiver
	for id := range strings.SplitSeq(ids, ",") {
		all = append(all, Waiver{Rule: strings.TrimSpace(id), Reason: reason, At: at})
	}
	return all
}
