package diff

// This file decides whether one list of patterns matches every path that another does.
// It tries the cheap ways first: the pattern is still in the list, or a made-up path shows
// that it is lost. Only then does it search all paths, with the automaton.

import (
	"fmt"
	"iter"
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
