package diff

// This file decides whether one list of patterns matches every path that another does.
// It tries the cheap ways first: the pattern is still in the list, or a made-up path shows
// that it is lost. Only then does it search all paths, with the automaton.

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// loss is a pattern that matched something which is no longer matched.
type loss struct {
	pattern string
	// path is one such path, with a trailing slash if only a folder there is lost.
	// It is empty if the search could neither find one nor rule it out.
	path string
}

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

// lost returns the old patterns that match something which the new list does not.
func (p *prover) lost(old, now []string) []loss { return p.lostIn("", old, now) }

// pathsMatching returns a path for each pattern of the list, where it finds one.
func (p *prover) pathsMatching(list []string) []string { return pathsOf(p.lost(list, nil)) }

// lostIn is lost where the new list is that of a nested root, and folder is its path inside the old list's root.
func (p *prover) lostIn(folder string, old, now []string) []loss {
	if nothingToLose(folder, old, now) {
		return nil
	}
	key := fmt.Sprintf("%q%q%q", old, now, folder)
	if losses, ok := p.losses[key]; ok {
		return losses
	}
	losses := slices.Collect(p.eachLoss(folder, old, now))
	chooseTellingPaths(losses, folder, old, now)
	p.losses[key] = losses
	return losses
}

// losesAny reports whether lost would return a pattern. It stops at the first, since each search is costly.
func (p *prover) losesAny(old, now []string) bool {
	if nothingToLose("", old, now) {
		return false
	}
	for range p.eachLoss("", old, now) {
		return true
	}
	return false
}

// eachLoss yields what lostIn returns. It searches for a loss only when that is asked for.
func (p *prover) eachLoss(folder string, old, now []string) iter.Seq[loss] {
	return func(yield func(loss) bool) {
		before := parseList(old)
		change := listChange{
			old: before,
			now: parseList(now),
			oldMatches: func(path string) bool {
				return before.compiled.Match(policy.Join(folder, path)) != nil
			},
		}
		if folder != "" {
			if whole := before.compiled.Match(folder + "/"); whole != nil {
				yield(loss{pattern: whole.Text, path: exampleName})
				return
			}
			change.old = indexList(relativeTo(before.patterns, folder))
		}
		for i, pattern := range change.old.patterns {
			if pattern.Negated {
				continue
			}
			result := p.findLostPath(change, i)
			if result.outcome != impossible && !yield(loss{pattern: pattern.Text, path: result.text}) {
				return
			}
		}
	}
}

func nothingToLose(folder string, old, now []string) bool {
	unchanged := folder == "" && slices.Equal(old, now)
	return len(old) == 0 || unchanged
}

// listChange is two versions of a list, both relative to the same folder.
type listChange struct {
	old, now patternList
	// oldMatches stands in for old.compiled, which a list that was made relative does not have.
	oldMatches func(path string) bool
}

// loses asks the guard's own matcher whether the old list matches the path and the new one does not.
func (c listChange) loses(path string) bool {
	return c.oldMatches(path) && c.now.compiled.Match(path) == nil
}

// findLostPath looks for a path that the old pattern at the index matches, and that neither its exceptions nor the new list do.
func (p *prover) findLostPath(change listChange, index int) searchResult {
	// costOfException stands for the work below that grows with the number of exceptions.
	const costOfException = 50

	old := change.old
	now := change.now
	pattern := old.patterns[index]
	newIndex, kept := now.lastIndex[meaning(pattern)]
	if kept && len(now.exceptionIndexes) == 0 {
		return searchResult{outcome: impossible}
	}
	p.budget -= costOfException * (len(old.exceptionIndexes) + len(now.exceptionIndexes))
	if p.budget <= 0 {
		return searchResult{outcome: undecided}
	}

	// A path is most likely lost at the pattern itself, or at an exception that now undoes it.
	exceptions := old.exceptionsAfter(index)
	suspects := []policy.Pattern{pattern}
	if kept {
		newExceptions := now.exceptionsAfter(newIndex)
		if isSubset(texts(newExceptions, meaning), texts(exceptions, meaning)) {
			return searchResult{outcome: impossible}
		}
		suspects = append(suspects, newExceptions...)
	}
	p.budget -= len(suspects) * (len(old.patterns) + len(now.patterns))
	for _, suspect := range suspects {
		if guess, ok := sample.Path(suspect); ok && change.loses(guess) {
			return searchResult{outcome: found, text: guess}
		}
	}

	if p.onePatternCovers(pattern, exceptions, now) {
		return searchResult{outcome: impossible}
	}
	result := p.searchPaths(pattern, exceptions, now.patterns)
	if result.outcome != found {
		return result
	}
	// The text ends in a slash, and so names a folder. A file makes the plainer example.
	for _, path := range []string{strings.TrimSuffix(result.text, "/"), result.text} {
		if change.loses(path) {
			return searchResult{outcome: found, text: path}
		}
	}
	return searchResult{outcome: undecided}
}

// onePatternCovers reports whether a single pattern of the list is proved to match all that the given
// one does. That is the usual case, and it is much quicker to prove than with the whole list.
func (p *prover) onePatternCovers(pattern policy.Pattern, exceptions []policy.Pattern, list patternList) bool {
	guess, ok := sample.Path(pattern)
	if !ok {
		return false
	}
	cover := list.compiled.Match(guess)
	if cover == nil {
		return false
	}
	itsExceptions := list.exceptionsAfter(list.lastIndex[meaning(*cover)])
	shortList := append([]policy.Pattern{*cover}, itsExceptions...)
	return p.searchPaths(pattern, exceptions, shortList).outcome == impossible
}

// notAPath matches the texts that no folded path starts with. Such a path holds no capital, no NUL and no empty name.
const notAPath = `(?s:.*)(?:[A-Z\x00]|//)|/`

// searchPaths looks for a path that the pattern matches, and that neither its exceptions nor the list do.
// What has no exact translation is left out, which can only find more paths. So the guard's matcher must confirm one that is found.
func (p *prover) searchPaths(pattern policy.Pattern, exceptions, list []policy.Pattern) searchResult {
	return p.searchLists(pattern, exceptions, placedLists{{patternList: patternList{patterns: list}}})
}

// translation holds the patterns of a list that have an exact regular expression, and those expressions.
type translation struct {
	patterns    []policy.Pattern
	expressions []string
	// lacksAnException is whether an exception is among the patterns that were left out.
	lacksAnException bool
}

func translate(patterns []policy.Pattern) translation {
	var t translation
	for _, pattern := range patterns {
		expression, exact := pathExpression(pattern)
		if exact {
			t.patterns = append(t.patterns, pattern)
			t.expressions = append(t.expressions, expression)
		} else if pattern.Negated {
			t.lacksAnException = true
		}
	}
	return t
}

// lastMatching returns the last of the patterns that matches a path, taken as a folder or as a file, or nil.
// matches says which of them match its text.
func lastMatching(patterns []policy.Pattern, matches []bool, asFolder bool) *policy.Pattern {
	for i, match := range slices.Backward(matches) {
		if match && (asFolder || !patterns[i].FoldersOnly()) {
			return &patterns[i]
		}
	}
	return nil
}

// lostParents returns the old protect patterns whose parent folders are no longer guarded.
// Protecting "config/app.yaml" also keeps a link named "config" from being moved or deleted.
// The folder is as for lostIn.
func (p *prover) lostParents(folder string, old, now []string) []string {
	if nothingToLose(folder, old, now) {
		return nil
	}
	after := parseList(now)
	guarded := indexList(parentsOf(after.patterns))
	parents := parentsOf(parseList(old).patterns)
	if folder != "" {
		parents = relativeTo(parents, folder)
	}
	var lost []string
	for _, parent := range parents {
		if _, kept := guarded.lastIndex[meaning(parent)]; kept {
			continue
		}
		// A pattern that matches a folder matches all that it holds, so a trailing "**" adds nothing.
		for len(parent.Segments) > 1 && parent.Segments[len(parent.Segments)-1] == policy.AnyDepth {
			parent.Segments = parent.Segments[:len(parent.Segments)-1]
		}
		if p.searchPaths(parent, nil, after.patterns).outcome != impossible {
			lost = append(lost, parent.Text)
		}
	}
	return slices.Compact(lost)
}

// parentsOf returns a pattern for each folder that the patterns name on the way to what they match.
// Each keeps the text of the pattern that it comes from. A leading "**" names no folder.
func parentsOf(patterns []policy.Pattern) []policy.Pattern {
	var parents []policy.Pattern
	for _, pattern := range patterns {
		if pattern.Negated {
			continue
		}
		named := false
		for i, segment := range pattern.Segments[:len(pattern.Segments)-1] {
			if segment != policy.AnyDepth {
				named = true
			}
			if named {
				parents = append(parents, policy.Pattern{Text: pattern.Text, Segments: pattern.Segments[:i+1]})
			}
		}
	}
	return parents
}

// patternsOf returns the patterns of the losses, each once.
func patternsOf(losses []loss) []string {
	return unique(texts(losses, func(l loss) string { return l.pattern }))
}

// pathsOf returns the paths that may show the losses, the most telling first. A file in a folder comes before the folder itself.
func pathsOf(losses []loss) []string {
	var paths []string
	for _, l := range losses {
		if strings.HasSuffix(l.path, "/") {
			paths = append(paths, l.path+exampleName)
		}
		if l.path != "" {
			paths = append(paths, l.path)
		}
	}
	sortByTelling(paths)
	return unique(paths)
}
