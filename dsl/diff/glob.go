package diff

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// expression translates a pattern for paths in which each element ends in "/".
// It is not exact where "*" stands before "?" or a wide class, since
// path.Match may then start in the middle of a character.
func expression(segments []string) (text string, exact bool) {
	var out strings.Builder
	exact = true
	for _, segment := range segments {
		if segment == policy.AnyDepth {
			out.WriteString(`(?:[^/]+/)*`)
			continue
		}
		afterStar := false
		for _, t := range tokens(segment) {
			out.WriteString(t.expression())
			exact = exact && (!afterStar || t.star || t.literal != "" || !t.matches(utf8.RuneError))
			afterStar = t.star
		}
		out.WriteByte('/')
	}
	return out.String(), exact
}

// token is a star, a literal character, or else a class. "?" is a negated empty class.
type token struct {
	star, negated bool
	literal       string
	ranges        [][2]rune
}

// tokens splits a glob that path.Match has accepted.
func tokens(glob string) []token {
	var all []token
	rest := []rune(glob)
	take := func() rune {
		if rest[0] == '\\' {
			rest = rest[1:]
		}
		r := rest[0]
		rest = rest[1:]
		return r
	}
	skip := func(r rune) bool {
		found := len(rest) > 0 && rest[0] == r
		if found {
			rest = rest[1:]
		}
		return found
	}
	for len(rest) > 0 {
		var t token
		switch {
		case skip('*'):
			t.star = true
		case skip('?'):
			t.negated = true
		case skip('['):
			for t.negated = skip('^'); !skip(']'); {
				low := take()
				high := low
				if skip('-') {
					high = take()
				}
				t.ranges = append(t.ranges, [2]rune{low, high})
			}
		default:
			t.literal = string(take())
		}
		all = append(all, t)
	}
	return all
}

func (t token) matches(r rune) bool {
	return t.negated != slices.ContainsFunc(t.ranges, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
}

func (t token) expression() string {
	switch {
	case t.star:
		return `[^/]*`
	case t.literal != "":
		return regexp.QuoteMeta(t.literal)
	}
	var class strings.Builder
	for _, span := range t.ranges {
		for _, part := range [][2]rune{{span[0], min(span[1], '/'-1)}, {max(span[0], '/'+1), span[1]}} {
			if part[0] <= part[1] {
				fmt.Fprintf(&class, `\x{%x}-\x{%x}`, part[0], part[1])
			}
		}
	}
	switch {
	case t.negated:
		return "[^/" + class.String() + "]"
	case class.Len() == 0:
		return nothing
	}
	return "[" + class.String() + "]"
}

// nothing is the expression that matches no text.
var nothing = fmt.Sprintf(`[^\x00-\x{%x}]`, unicode.MaxRune)

// instance makes up a plain path that the pattern is likely to match.
func instance(segments []string) string {
	var elements []string
	for _, segment := range segments {
		if segment == policy.AnyDepth {
			continue
		}
		var name strings.Builder
		for _, t := range tokens(segment) {
			switch {
			case t.star:
				name.WriteString("example")
			case t.literal != "":
				name.WriteString(t.literal)
			case t.negated:
				name.WriteByte('x')
			default:
				name.WriteRune(t.ranges[0][0])
			}
		}
		elements = append(elements, name.String())
	}
	return strings.Join(elements, "/")
}

// seenFrom rewrites patterns so that they are relative to a folder inside their root.
func seenFrom(patterns []policy.Pattern, folder string) []policy.Pattern {
	var moved []policy.Pattern
	for _, pattern := range patterns {
		segments := pattern.Segments
		reached := make([]bool, len(segments)+1)
		reached[0] = true
		for element := range strings.SplitSeq(policy.Fold(folder), "/") {
			next := make([]bool, len(reached))
			for i, segment := range segments {
				if matched, _ := path.Match(segment, element); reached[i] && segment == policy.AnyDepth {
					next[i], reached[i+1] = true, true
				} else if reached[i] && matched {
					next[i+1] = true
				}
			}
			reached = next
		}
		for i := range segments {
			if pattern.Segments = segments[i:]; reached[i] {
				moved = append(moved, pattern)
			}
		}
	}
	return moved
}
