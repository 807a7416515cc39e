package cross

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// gitignore matches patterns by turning them into regular expressions. It shares no code
// with the guard's matcher, so that a mistake in either one fails a row. It keeps the
// patterns that it has compiled, by their text.
type gitignore map[string]*glob

// glob is one valid pattern.
type glob struct {
	isException bool
	// onlyFolders is set for an exception that ends in a slash. Other patterns match any kind of entry.
	onlyFolders bool
	// elements match those of a path from the root down. A nil one stands for "**".
	elements []*regexp.Regexp
}

// matches reports whether the list matches a path from the root, or a folder above it.
func (g gitignore) matches(list []string, relative string, isFolder bool) bool {
	names := strings.Split(fold(relative), "/")
	for depth := 1; depth <= len(names); depth++ {
		if g.matchesEntry(list, names[:depth], isFolder || depth < len(names)) {
			return true
		}
	}
	return false
}

// matchesEntry lets the last pattern that matches decide.
func (g gitignore) matchesEntry(list, names []string, isFolder bool) bool {
	matched := false
	for _, text := range list {
		pattern := g.compiled(text)
		fitsKind := isFolder || !pattern.onlyFolders
		if fitsKind && matchNames(pattern.elements, names) {
			matched = !pattern.isException
		}
	}
	return matched
}

// passesThrough reports whether a pattern of the list, other than an exception, names the folder on
// the way to what it matches. A leading "**" passes through every folder, and so names none.
func (g gitignore) passesThrough(list []string, folder string) bool {
	names := strings.Split(fold(folder), "/")
	for _, text := range list {
		pattern := g.compiled(text)
		for length := 1; length < len(pattern.elements) && !pattern.isException; length++ {
			way := pattern.elements[:length]
			namesAFolder := slices.ContainsFunc(way, func(element *regexp.Regexp) bool { return element != nil })
			if namesAFolder && matchNames(endingInName(way), names) {
				return true
			}
		}
	}
	return false
}

func (g gitignore) compiled(text string) *glob {
	if g[text] == nil {
		g[text] = compileGlob(text)
	}
	return g[text]
}

// endingInName makes "a/**" match what a holds, and not a itself.
func endingInName(elements []*regexp.Regexp) []*regexp.Regexp {
	if elements[len(elements)-1] != nil {
		return elements
	}
	return append(slices.Clip(elements), compileElement("*"))
}

func matchNames(elements []*regexp.Regexp, names []string) bool {
	if len(elements) == 0 || len(names) == 0 {
		return len(elements) == len(names)
	}
	if elements[0] != nil {
		return elements[0].MatchString(names[0]) && matchNames(elements[1:], names[1:])
	}
	if len(elements) == 2 {
		return matchNames(elements[1:], names[len(names)-1:])
	}
	for skipped := range names {
		if matchNames(elements[1:], names[skipped:]) {
			return true
		}
	}
	return false
}

func compileGlob(text string) *glob {
	text, isException := strings.CutPrefix(text, "!")
	text, endsInSlash := strings.CutSuffix(text, "/")
	pattern := &glob{isException: isException, onlyFolders: isException && endsInSlash}
	if !strings.Contains(text, "/") {
		text = "**/" + text
	}
	for element := range strings.SplitSeq(strings.TrimPrefix(text, "/"), "/") {
		if len(element) > 1 && strings.Trim(element, "*") == "" {
			pattern.elements = append(pattern.elements, nil)
		} else {
			pattern.elements = append(pattern.elements, compileElement(element))
		}
	}
	pattern.elements = endingInName(pattern.elements)
	return pattern
}

var (
	// globToken is a class, an escaped character, a wildcard, or a run of plain text.
	globToken = regexp.MustCompile(`(?s)\[[!^]?(?:\]|` + classItem + `)` + classItem + `*\]|\\.|[*?]|[^\\\[*?]+`)
	// classMember is a named class, or a character with an optional end of its range.
	classMember = regexp.MustCompile(`(?s)(\[:[a-z]+:\])|\\?(.)(?:-\\?(.))?`)
)

const classItem = `(?:\[:[a-z]+:\]|\\.|[^\]\\])`

func compileElement(element string) *regexp.Regexp {
	var expression strings.Builder
	for _, token := range globToken.FindAllString(norm.NFC.String(element), -1) {
		switch token[0] {
		case '*':
			expression.WriteString(".*")
		case '?':
			expression.WriteString(".")
		case '[':
			expression.WriteString(classExpression(token[1 : len(token)-1]))
		default:
			expression.WriteString(regexp.QuoteMeta(fold(strings.TrimPrefix(token, `\`))))
		}
	}
	return regexp.MustCompile("(?is)^" + expression.String() + "$")
}

// classExpression translates what stands between the brackets of a class.
func classExpression(members string) string {
	var class strings.Builder
	if members[0] == '!' || members[0] == '^' {
		class.WriteByte('^')
		members = members[1:]
	}
	for _, member := range classMember.FindAllStringSubmatch(members, -1) {
		if named := member[1]; named != "" {
			// Git does not count a vertical tab or a form feed as a space.
			class.WriteString(strings.Replace(named, "[:space:]", `\t\n\r `, 1))
			continue
		}
		low := []rune(member[2])[0]
		high := low
		if member[3] != "" {
			// In git a range that runs backwards matches its first character.
			high = max(low, []rune(member[3])[0])
		}
		fmt.Fprintf(&class, `\x{%x}-\x{%x}`, low, high)
	}
	return "[" + class.String() + "]"
}

// fold gives one spelling to names that differ only in letter case or Unicode form.
func fold(name string) string {
	if isASCII(name) {
		return strings.ToLower(name)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }
