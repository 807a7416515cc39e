package files

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxNeedles bounds how often a scan goes over the same text.
const maxNeedles = 16

// matcher is the pattern of a search.
type matcher struct {
	// One of literal and regexp decides whether a line matches.
	literal []byte
	regexp  *expression
	// Every match holds one of the needles, so other lines are passed over. With none, each line is tried.
	needles []needle
}

func newMatcher(pattern string, isRegexp, ignoreCase bool) (*matcher, error) {
	switch {
	case pattern == "":
		return nil, errors.New("pattern is empty")
	case strings.Contains(pattern, "\n"):
		return nil, errors.New("pattern holds a line break, but a match lies within one line; search for one line, with context")
	}
	if !isRegexp {
		// A model cannot see which normal form a file is in.
		forms := []string{pattern, norm.NFC.String(pattern), norm.NFD.String(pattern)}
		slices.Sort(forms)
		forms = slices.Compact(forms)
		if len(forms) == 1 && !ignoreCase {
			return &matcher{literal: []byte(pattern), needles: []needle{newNeedle(pattern, false)}}, nil
		}
		for i, form := range forms {
			forms[i] = regexp.QuoteMeta(form)
		}
		pattern = strings.Join(forms, "|")
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	parsed, err := parseExpression(pattern)
	if err != nil {
		return nil, err
	}
	return &matcher{regexp: parsed, needles: needlesOf(parsed.parsed)}, nil
}

// index returns where the first match in one line starts, or -1. It may find nothing once ctx is done.
func (m *matcher) index(ctx context.Context, line []byte) int {
	if m.regexp == nil {
		return m.indexOfLiteral(line)
	}
	if !m.regexp.isQuickOn(len(line)) {
		return m.regexp.indexIn(ctx, bytes.NewReader(line))
	}
	if found := m.regexp.compiled.FindIndex(line); found != nil {
		return found[0]
	}
	return -1
}

func (m *matcher) indexOfLiteral(text []byte) int { return bytes.Index(text, m.literal) }

// needlesOf returns a set of needles such that every match contains at least one of them, or nil if it finds no such set.
func needlesOf(re *syntax.Regexp) (needles []needle) {
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedles(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return needlesOf(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return needlesOf(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if found := needlesOf(part); shortest(found) > shortest(needles) {
				needles = found
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			found := needlesOf(choice)
			needles = append(needles, found...)
			if found == nil || len(needles) > maxNeedles {
				return nil
			}
		}
	}
	return needles
}

// shortest returns the length of the shortest needle, or zero if there is none.
func shortest(needles []needle) int {
	if len(needles) == 0 {
		return 0
	}
	return len(slices.MinFunc(needles, func(a, b needle) int { return len(a.text) - len(b.text) }).text)
}

// literalNeedles takes the longest run of a literal that can be compared byte by byte.
func literalNeedles(literal []rune, ignoreCase bool) []needle {
	runs := strings.FieldsFunc(string(literal), func(r rune) bool {
		// To a regexp, U+FFFD is any byte that is not UTF-8.
		if r == utf8.RuneError {
			return true
		}
		// A needle can ignore the case of ASCII letters only.
		return ignoreCase && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	})
	if len(runs) == 0 {
		return nil
	}
	run := slices.MaxFunc(runs, func(a, b string) int { return len(a) - len(b) })
	needles := []needle{newNeedle(run, ignoreCase)}
	// Two ASCII letters have a third form: the Kelvin sign and the long s.
	if ignoreCase && strings.ContainsAny(run, "Kk") {
		needles = append(needles, newNeedle("\u212A", false))
	}
	if ignoreCase && strings.ContainsAny(run, "Ss") {
		needles = append(needles, newNeedle("\u017F", false))
	}
	return needles
}
