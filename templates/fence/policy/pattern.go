package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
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

// Fold maps all spellings of a name that differ only in letter case or Unicode
// normal form to one, since some file systems treat them as the same file.
func Fold(name string) string {
	upper := false
	for i := range len(name) {
		c := name[i]
		if c >= utf8.RuneSelf {
			return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
		}
		upper = upper || 'A' <= c && c <= 'Z'
	}
	if upper {
		return strings.ToLower(name)
	}
	return name
}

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

// Patterns is a compiled list of patterns, in which the last match decides.
type Patterns struct {
	// names indexes the patterns that are one plain name at any depth: most of them.
	names map[string]*rule
	// globs are the others. Each is also under the extension that it needs, or else in anyExtension.
	globs, anyExtension []*rule
	byExtension         map[string][]*rule
	// folderExceptions are the patterns that match only folders. They are in none of the above.
	folderExceptions []*rule
}

type rule struct {
	Pattern
	order int
	// Every name that the last segment matches has this prefix, infix and suffix.
	prefix, infix, suffix string
}

// inAnyFolder reports whether the last name of a path alone decides if the rule matches.
func (r *rule) inAnyFolder() bool { return len(r.Segments) == 2 && r.Segments[0] == AnyDepth }

// CompilePatterns parses a list of gitignore patterns.
func CompilePatterns(texts []string) (*Patterns, error) {
	list := &Patterns{names: map[string]*rule{}, byExtension: map[string][]*rule{}}
	for i, text := range texts {
		pattern, err := ParsePattern(text)
		if err != nil {
			return nil, fmt.Errorf("pattern %s: %w", quote(text), err)
		}
		r := &rule{Pattern: pattern, order: i}
		last := r.Segments[len(r.Segments)-1]
		r.prefix = last
		if at := strings.IndexAny(last, `*?[\`); at >= 0 {
			r.prefix, r.suffix = last[:at], last[strings.LastIndexAny(last, `*?]\`)+1:]
		}
		if parts := strings.Split(last, "*"); len(parts) > 2 && !strings.ContainsAny(last, `?[\`) {
			r.infix = parts[1]
		}
		if r.FoldersOnly() {
			list.folderExceptions = append(list.folderExceptions, r)
			continue
		}
		if r.prefix == last && r.inAnyFolder() {
			list.names[last] = r
			continue
		}
		list.globs = append(list.globs, r)
		if extension := path.Ext(r.suffix); extension != "" {
			list.byExtension[extension] = append(list.byExtension[extension], r)
		} else {
			list.anyExtension = append(list.anyExtension, r)
		}
	}
	return list, nil
}

// Match returns the pattern that matches the slash-separated path or a folder
// above it, or nil. As in git, "!" cannot undo the match of a folder above.
// The last element is taken for a folder only if the path ends in a slash.
func (l *Patterns) Match(relative string) *Pattern {
	relative, isFolder := strings.CutSuffix(relative, "/")
	keys := strings.Split(Fold(relative), "/")
	for i, key := range keys {
		pattern, sparesFolder := l.matchEntry(func() []string { return keys[:i] }, key)
		if pattern != nil && (!sparesFolder || i == len(keys)-1 && !isFolder) {
			return pattern
		}
	}
	return nil
}

// matchEntry is Match for one folded name, in a folder known not to match.
// The folder's folded elements are asked for only if a pattern needs them.
// sparesFolder is true if a later exception undoes the match for a folder of that name.
func (l *Patterns) matchEntry(folder func() []string, name string) (pattern *Pattern, sparesFolder bool) {
	last := lastMatch(l.names[name], l.anyExtension, folder, name)
	last = lastMatch(last, l.byExtension[path.Ext(name)], folder, name)
	if last == nil || last.Negated {
		return nil, false
	}
	return &last.Pattern, lastMatch(last, l.folderExceptions, folder, name) != last
}

// lastMatch returns the latest of the rules that matches, or last if none after that does.
func lastMatch(last *rule, rules []*rule, folder func() []string, name string) *rule {
	for _, r := range slices.Backward(rules) {
		if last != nil && last.order > r.order {
			break
		}
		final := len(r.Segments) - 1
		if strings.HasSuffix(name, r.suffix) && strings.HasPrefix(name, r.prefix) && strings.Contains(name, r.infix) &&
			matchName(r.Segments[final], name) && (r.inAnyFolder() || matchElements(r.Segments[:final], folder())) {
			return r
		}
	}
	return last
}

// matchBelow returns a pattern that names this folder on the way to something in it.
func (l *Patterns) matchBelow(folder []string) *Pattern {
	for _, r := range l.globs {
		named := false
		for i, segment := range r.Segments[:len(r.Segments)-1] {
			named = named || segment != AnyDepth
			if named && !r.Negated && matchElements(r.Segments[:i+1], folder) {
				return &r.Pattern
			}
		}
	}
	return nil
}

func matchName(glob, name string) bool {
	matched, _ := path.Match(glob, name) // parseSegment has checked the syntax
	return matched
}

// matchElements backtracks only to the latest AnyDepth, so it is never exponential.
func matchElements(segments, elements []string) bool {
	s, e, starS, starE := 0, 0, -1, 0
	for e < len(elements) {
		switch {
		case s < len(segments) && segments[s] == AnyDepth:
			if s == len(segments)-1 {
				return true
			}
			starS, starE = s, e
			s++
		case s < len(segments) && matchName(segments[s], elements[e]):
			s, e = s+1, e+1
		case starS >= 0:
			starE++
			s, e = starS+1, starE
		default:
			return false
		}
	}
	return !slices.ContainsFunc(segments[s:], func(segment string) bool { return segment != AnyDepth })
}
