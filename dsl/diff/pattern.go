package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// loss is a pattern that matched something which is no longer matched.
type loss struct {
	pattern string
	// path is one such path, with a trailing slash if only a folder there is lost.
	// It is empty if the search could neither find one nor rule it out.
	path string
}

// patternList is a root's deny, protect or ignore.
type patternList struct {
	patterns []policy.Pattern
	compiled *policy.Patterns
	// last is where each pattern, by its segments, last stands without a "!".
	last map[string]int
	// negations are the places of the patterns with a "!".
	negations []int
}

// parseList takes the patterns of a valid policy.
func parseList(texts []string) patternList {
	var patterns []policy.Pattern
	for _, text := range texts {
		pattern, _ := policy.ParsePattern(text)
		patterns = append(patterns, pattern)
	}
	l := indexList(patterns)
	l.compiled, _ = policy.CompilePatterns(texts)
	return l
}

func indexList(patterns []policy.Pattern) patternList {
	l := patternList{patterns: patterns, last: map[string]int{}}
	for i, pattern := range patterns {
		if pattern.Negated {
			l.negations = append(l.negations, i)
		} else {
			l.last[meaning(pattern)] = i
		}
	}
	return l
}

// meaning is the same for two patterns that match alike, whether or not they have a "!".
func meaning(p policy.Pattern) string {
	if p.FoldersOnly() {
		return strings.Join(p.Segments, "/") + "/"
	}
	return strings.Join(p.Segments, "/")
}

// exceptions returns the "!" patterns that can undo the one at i.
func (l patternList) exceptions(i int) []policy.Pattern {
	var later []policy.Pattern
	first, _ := slices.BinarySearch(l.negations, i)
	for _, at := range l.negations[first:] {
		later = append(later, l.patterns[at])
	}
	return later
}

// lost returns the old patterns that match something which the new list does not.
// The new list may be that of a root at the given path inside the old one's.
func (p *prover) lost(old, now []string, inside string) []loss {
	if len(old) == 0 || inside == "" && slices.Equal(old, now) {
		return nil
	}
	key := fmt.Sprintf("%q%q%q", old, now, inside)
	if losses, ok := p.losses[key]; ok {
		return losses
	}
	var losses []loss
	before, after := parseList(old), parseList(now)
	matched := func(path string) bool { return before.compiled.Match(policy.Join(inside, path)) != nil }
	candidates := before
	if inside != "" {
		if whole := before.compiled.Match(inside + "/"); whole != nil {
			return []loss{{whole.Text, exampleName}}
		}
		candidates = indexList(seenFrom(before.patterns, inside))
	}
	for i, pattern := range candidates.patterns {
		if pattern.Negated {
			continue
		}
		if f := p.uncovered(candidates, i, after, matched); !f.none {
			losses = append(losses, loss{pattern.Text, f.text})
		}
	}
	p.losses[key] = losses
	return losses
}

// uncovered looks for a path that one pattern of from matches, its exceptions do not, and l leaves alone.
func (p *prover) uncovered(from patternList, at int, l patternList, matched func(string) bool) finding {
	pattern := from.patterns[at]
	if _, kept := l.last[meaning(pattern)]; kept && len(l.negations) == 0 {
		return finding{none: true}
	}
	if p.budget -= 50 * (len(from.negations) + len(l.negations)); p.budget <= 0 {
		return finding{}
	}
	exceptions, guesses := from.exceptions(at), []string{instance(pattern.Segments)}
	if i, kept := l.last[meaning(pattern)]; kept {
		later := l.exceptions(i)
		if len(without(names(later, meaning), names(exceptions, meaning))) == 0 {
			return finding{none: true}
		}
		for _, exception := range later {
			guesses = append(guesses, instance(exception.Segments))
		}
	}
	p.budget -= len(guesses) * (len(from.patterns) + len(l.patterns))
	for _, guess := range guesses {
		if matched(guess) && l.compiled.Match(guess) == nil {
			return finding{found: true, text: guess}
		}
	}
	// Most often one pattern covers another, which is much quicker to show.
	if cover := l.compiled.Match(guesses[0]); cover != nil {
		if f := p.searchPaths(pattern, exceptions, append([]policy.Pattern{*cover}, l.exceptions(l.last[meaning(*cover)])...)); f.none {
			return f
		}
	}
	f := p.searchPaths(pattern, exceptions, l.patterns)
	if !f.found {
		return f
	}
	// The text ends in a slash, and so names a folder. A file makes the plainer example.
	for _, path := range []string{strings.TrimSuffix(f.text, "/"), f.text} {
		if matched(path) && l.compiled.Match(path) == nil {
			return finding{found: true, text: path}
		}
	}
	return finding{}
}

// searchPaths is exact, but for patterns that it cannot translate: it leaves those out where that only finds more.
func (p *prover) searchPaths(pattern policy.Pattern, exceptions, list []policy.Pattern) finding {
	// Folded names hold no capital, and no name is empty.
	const impossible = `(?s:.*)(?:[A-Z\x00]|//)|/`
	if p.budget <= 0 {
		return finding{}
	}
	target, exact := expression(pattern.Segments)
	if !exact {
		return finding{}
	}
	expressions := []string{target, impossible}
	// translated has the pattern of each further expression: the exceptions, and from first on the list.
	translated := make([]policy.Pattern, len(expressions))
	for _, exception := range exceptions {
		if text, exact := expression(exception.Segments); exact {
			expressions = append(expressions, text)
			translated = append(translated, exception)
		}
	}
	first := len(expressions)
	for _, other := range list {
		switch text, exact := expression(other.Segments); {
		case exact:
			expressions = append(expressions, text)
			translated = append(translated, other)
		case other.Negated:
			return finding{}
		}
	}
	return p.search(expressions, func(matches []bool) (wanted, hopeless bool) {
		listBinds := func(isFolder bool) bool {
			last := lastMatching(translated[first:], matches[first:], isFolder)
			return last != nil && !last.Negated
		}
		isLost := func(isFolder bool) bool {
			return lastMatching(translated[2:first], matches[2:first], isFolder) == nil && !listBinds(isFolder)
		}
		// What binds a folder binds a file of that name, and all that the folder holds.
		return isLost(false) || isLost(true), listBinds(true) || matches[1]
	})
}

// lastMatching returns the last of the patterns that matches a path of the given kind, or nil.
// matches says which of them match its text.
func lastMatching(patterns []policy.Pattern, matches []bool, isFolder bool) *policy.Pattern {
	for i, match := range slices.Backward(matches) {
		if match && (isFolder || !patterns[i].FoldersOnly()) {
			return &patterns[i]
		}
	}
	return nil
}

// unguarded returns the protect patterns that kept a link on their way from being
// moved or deleted, as "config/app.yaml" does for "config", where nothing does so now.
func (p *prover) unguarded(old, now []string, inside string) []string {
	if len(old) == 0 || inside == "" && slices.Equal(old, now) {
		return nil
	}
	after := parseList(now)
	ways, guarded := waysOf(parseList(old).patterns), indexList(waysOf(after.patterns))
	if inside != "" {
		ways = seenFrom(ways, inside)
	}
	var texts []string
	for _, way := range ways {
		if _, kept := guarded.last[meaning(way)]; kept {
			continue
		}
		for len(way.Segments) > 1 && way.Segments[len(way.Segments)-1] == policy.AnyDepth {
			way.Segments = way.Segments[:len(way.Segments)-1]
		}
		if !p.searchPaths(way, nil, after.patterns).none {
			texts = append(texts, way.Text)
		}
	}
	return slices.Compact(texts)
}

// waysOf returns a pattern for each folder that the patterns name on the way to what they match.
func waysOf(patterns []policy.Pattern) []policy.Pattern {
	var ways []policy.Pattern
	for _, pattern := range patterns {
		named := false
		for i, segment := range pattern.Segments[:len(pattern.Segments)-1] {
			if named = named || segment != policy.AnyDepth; named && !pattern.Negated {
				ways = append(ways, policy.Pattern{Text: pattern.Text, Segments: pattern.Segments[:i+1]})
			}
		}
	}
	return ways
}
