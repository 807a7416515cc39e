package diff

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fencegen/fencegen/dsl/internal/glob"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// nothing is the regular expression that matches no text.
var nothing = fmt.Sprintf(`[^\x00-\x{%x}]`, unicode.MaxRune)

// pathExpression translates a pattern into a regular expression for paths in which each
// name ends in "/". So "keys/*.pem" becomes `keys/[^/]*\.pem/`.
//
// The translation is not exact where "*" stands before "?" or a class that holds U+FFFD.
// There [path.Match] may start in the middle of a character, which a regular expression never does.
func pathExpression(pattern policy.Pattern) (expression string, exact bool) {
	var out strings.Builder
	exact = true
	for _, segment := range pattern.Segments {
		if segment == policy.AnyDepth {
			out.WriteString(`(?:[^/]+/)*`)
			continue
		}
		afterStar := false
		for _, token := range glob.Tokens(segment) {
			out.WriteString(tokenExpression(token))
			if afterStar && token.Kind == glob.Class && token.InClass(utf8.RuneError) {
				exact = false
			}
			afterStar = token.Kind == glob.Star
		}
		out.WriteByte('/')
	}
	return out.String(), exact
}

func tokenExpression(token glob.Token) string {
	switch token.Kind {
	case glob.Star:
		return `[^/]*`
	case glob.Literal:
		return regexp.QuoteMeta(string(token.Char))
	default:
		return classExpression(token)
	}
}

// classExpression never matches "/", which ends a name.
func classExpression(class glob.Token) string {
	var ranges strings.Builder
	for _, r := range class.Ranges {
		belowSlash := glob.Range{Low: r.Low, High: min(r.High, '/'-1)}
		aboveSlash := glob.Range{Low: max(r.Low, '/'+1), High: r.High}
		for _, part := range []glob.Range{belowSlash, aboveSlash} {
			if part.Low <= part.High {
				fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, part.Low, part.High)
			}
		}
	}
	switch {
	case class.Negated:
		return "[^/" + ranges.String() + "]"
	case ranges.Len() == 0:
		return nothing
	}
	return "[" + ranges.String() + "]"
}

// relativeTo rewrites patterns so that they are relative to a folder inside their root.
// From the folder "a", the pattern "/a/b" is "/b", "/c/b" is gone, and "**/a/b" is both itself and "/b".
func relativeTo(patterns []policy.Pattern, folder string) []policy.Pattern {
	var rewritten []policy.Pattern
	for _, pattern := range patterns {
		reached := segmentsReached(pattern.Segments, folder)
		for i := range pattern.Segments {
			if reached[i] {
				rest := pattern
				rest.Segments = pattern.Segments[i:]
				rewritten = append(rewritten, rest)
			}
		}
	}
	return rewritten
}

// segmentsReached reports, for each segment, whether matching can go on from it once the folder's names are matched.
func segmentsReached(segments []string, folder string) []bool {
	reached := make([]bool, len(segments)+1)
	reached[0] = true
	for name := range strings.SplitSeq(policy.Fold(folder), "/") {
		next := make([]bool, len(reached))
		for i, segment := range segments {
			if !reached[i] {
				continue
			}
			if segment == policy.AnyDepth {
				// "**" either takes this name and stays, or leaves it to the next segment.
				next[i] = true
				reached[i+1] = true
			} else if matched, _ := path.Match(segment, name); matched {
				next[i+1] = true
			}
		}
		reached = next
	}
	return reached
}
