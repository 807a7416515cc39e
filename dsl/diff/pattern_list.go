package diff

import (
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// patternList is a root's deny, protect or ignore. An exception is a pattern with a "!".
type patternList struct {
	patterns []policy.Pattern
	compiled *policy.Patterns
	// lastIndex maps the meaning of each pattern that is not an exception to its last index in patterns.
	lastIndex map[string]int
	// exceptionIndexes are the indexes of the exceptions, in order.
	exceptionIndexes []int
}

// parseList takes the patterns of a valid policy, so it can ignore errors.
func parseList(texts []string) patternList {
	var patterns []policy.Pattern
	for _, text := range texts {
		pattern, _ := policy.ParsePattern(text)
		patterns = append(patterns, pattern)
	}
	list := indexList(patterns)
	list.compiled, _ = policy.CompilePatterns(texts)
	return list
}

// indexList returns a list that is not compiled, and so cannot match a path.
func indexList(patterns []policy.Pattern) patternList {
	list := patternList{patterns: patterns, lastIndex: map[string]int{}}
	for i, pattern := range patterns {
		if pattern.Negated {
			list.exceptionIndexes = append(list.exceptionIndexes, i)
		} else {
			list.lastIndex[meaning(pattern)] = i
		}
	}
	return list
}

// meaning is the same for two patterns that match alike, whether or not they have a "!".
func meaning(p policy.Pattern) string {
	if p.FoldersOnly() {
		return strings.Join(p.Segments, "/") + "/"
	}
	return strings.Join(p.Segments, "/")
}

// exceptionsAfter returns the exceptions that can undo the pattern at the index. It leaves out those that
// plainly match other names, or a list as long as preset.ci would make each search run out of budget.
func (l patternList) exceptionsAfter(index int) []policy.Pattern {
	var later []policy.Pattern
	first, _ := slices.BinarySearch(l.exceptionIndexes, index)
	for _, i := range l.exceptionIndexes[first:] {
		if mayEndAlike(l.patterns[index], l.patterns[i]) {
			later = append(later, l.patterns[i])
		}
	}
	return later
}

// mayEndAlike reports false only if no name matches the last segments of both patterns.
// Where both have wildcards, it compares the plain text before their first, and that after their last.
func mayEndAlike(a, b policy.Pattern) bool {
	aLast := a.Segments[len(a.Segments)-1]
	bLast := b.Segments[len(b.Segments)-1]
	aStart, aEnd := plainEnds(aLast)
	bStart, bEnd := plainEnds(bLast)
	switch {
	case aStart == aLast:
		matched, _ := path.Match(bLast, aLast) // ParsePattern has checked the syntax.
		return matched
	case bStart == bLast:
		matched, _ := path.Match(aLast, bLast)
		return matched
	}
	startAlike := strings.HasPrefix(aStart, bStart) || strings.HasPrefix(bStart, aStart)
	endAlike := strings.HasSuffix(aEnd, bEnd) || strings.HasSuffix(bEnd, aEnd)
	return startAlike && endAlike
}

// plainEnds returns the texts with which every name that matches a segment starts and ends.
func plainEnds(segment string) (start, end string) {
	const special = `*?[]\`
	first := strings.IndexAny(segment, special)
	if first < 0 {
		return segment, segment
	}
	return segment[:first], segment[strings.LastIndexAny(segment, special)+1:]
}

func isException(pattern string) bool { return strings.HasPrefix(pattern, "!") }
