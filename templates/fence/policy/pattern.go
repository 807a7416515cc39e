package policy

import (
	"errors"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// AnyDepth is the segment that matches any number of path elements.
const AnyDepth = "**"

// Pattern is one gitignore pattern, parsed.
type Pattern struct {
	Text    string
	Negated bool
	// Segments match path elements from the root down. Each is AnyDepth, or a
	// folded glob in the syntax of [path.Match].
	Segments []string
}

// FoldersOnly reports whether the pattern is an exception with a trailing slash, such as "!*/".
// Without "!" a trailing slash matches any type, since a ".git" file is as dangerous as the folder.
func (p Pattern) FoldersOnly() bool { return p.Negated && strings.HasSuffix(p.Text, "/") }

// ParsePattern parses a gitignore pattern. What git would read as a comment, or
// would let match nothing, is an error: a rule must not be silently void.
func ParsePattern(text string) (Pattern, error) {
	body, negated := strings.CutPrefix(text, "!")
	switch {
	case strings.HasPrefix(text, "#"):
		return Pattern{}, errors.New(`a leading # makes a comment in gitignore; write \# for the character`)
	case strings.ContainsAny(body, "\x00\r\n"):
		return Pattern{}, errors.New("a pattern is one line; give each its own entry in the list")
	case strings.TrimSpace(body) != body && !strings.HasSuffix(body, `\ `):
		return Pattern{}, errors.New(`it starts or ends with a space; remove it, or write "\ " for a space in a name`)
	}
	body = strings.TrimSuffix(body, "/")
	pattern := Pattern{Text: text, Negated: negated}
	if !strings.Contains(body, "/") && !isAnyDepth(body) {
		pattern.Segments = []string{AnyDepth}
	}
	for segment := range strings.SplitSeq(strings.TrimPrefix(body, "/"), "/") {
		glob, err := parseSegment(segment)
		if err != nil {
			return Pattern{}, err
		}
		pattern.Segments = append(pattern.Segments, glob)
	}
	// "a/**" matches what a holds, but not a itself.
	if pattern.Segments[len(pattern.Segments)-1] == AnyDepth {
		pattern.Segments = append(pattern.Segments, "*")
	}
	return pattern, nil
}

// parseSegment turns one element of a gitignore pattern into a folded glob for path.Match.
func parseSegment(segment string) (string, error) {
	if segment == "" || segment == "." || segment == ".." {
		return "", errors.New(`an empty, "." or ".." element matches nothing; write the path from the root, as in "/config/app.yaml"`)
	}
	if isAnyDepth(segment) {
		return AnyDepth, nil
	}
	var glob strings.Builder
	rest := norm.NFC.String(segment)
	for {
		special := strings.IndexAny(rest, `\[`)
		if special < 0 {
			return glob.String() + Fold(rest), nil
		}
		glob.WriteString(Fold(rest[:special]))
		var piece string
		var err error
		if rest[special] == '[' {
			piece, rest, err = parseClass(rest[special+1:])
		} else {
			var escaped rune
			escaped, rest, err = parseCharacter(rest[special:])
			piece = `\` + string(escaped)
		}
		if err != nil {
			return "", err
		}
		glob.WriteString(piece)
	}
}

// isAnyDepth reports whether an element is two or more stars, all of which git reads as "**".
func isAnyDepth(segment string) bool {
	return len(segment) >= len(AnyDepth) && strings.Trim(segment, "*") == ""
}
