package diff

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// findUnbound looks for a path that the pattern matches, and that neither its exceptions nor any of the lists do.
// It tries the cheap ways first. It returns a path only if isOpen, which asks the guard's own matcher, agrees.
func (p *prover) findUnbound(pattern policy.Pattern, exceptions []policy.Pattern, lists placedLists, isOpen func(path string) bool) searchResult {
	// undoings has, for each list that repeats the pattern, the exceptions that may undo it there.
	var undoings [][]policy.Pattern
	for _, list := range lists {
		index, repeats := list.lastIndex[meaning(pattern)]
		if !repeats {
			continue
		}
		p.budget -= len(list.exceptionIndexes)
		undoing := list.exceptionsAfter(index)
		if isSubset(texts(undoing, meaning), texts(exceptions, meaning)) {
			return searchResult{outcome: impossible}
		}
		undoings = append(undoings, undoing)
	}
	for guess := range likelyGaps(pattern, slices.Concat(undoings...)) {
		if isOpen(guess) {
			return searchResult{outcome: found, text: guess}
		}
		p.budget -= lists.size()
		if p.budget <= 0 {
			return searchResult{outcome: undecided}
		}
	}
	for _, undoing := range undoings {
		if p.freesNoMore(undoing, exceptions) {
			return searchResult{outcome: impossible}
		}
	}
	for _, list := range lists {
		// One pattern mostly covers the whole, which is much quicker to prove than with all the lists.
		if cover := list.likeliestCover(pattern); len(cover) > 0 && p.searchPaths(pattern, exceptions, cover).outcome == impossible {
			return searchResult{outcome: impossible}
		}
	}
	result := p.searchLists(pattern, exceptions, lists)
	if result.outcome != found {
		return result
	}
	for _, candidate := range []string{strings.TrimSuffix(result.text, "/"), result.text} {
		if isOpen(candidate) {
			return searchResult{outcome: found, text: candidate}
		}
	}
	return searchResult{outcome: undecided}
}

// likelyGaps yields a sample of the pattern, and then samples of the exceptions that undo it.
func likelyGaps(pattern policy.Pattern, undoing []policy.Pattern) iter.Seq[string] {
	return func(yield func(string) bool) {
		own, hasOwn := sample.Path(pattern)
		if hasOwn && !yield(own) {
			return
		}
		for _, exception := range undoing {
			freed, ok := sample.Path(exception)
			if !ok {
				continue
			}
			if !yield(freed) {
				return
			}
			// An exception such as "!**/node_modules/**" frees the pattern's own sample in that folder.
			if hasOwn && !yield(path.Join(path.Dir(freed), own)) {
				return
			}
		}
	}
}

// freesNoMore reports whether the exceptions are proved to match no path that the allowed ones do not.
// It asks about one at a time, which is much less work than a search of the whole lists.
func (p *prover) freesNoMore(exceptions, allowed []policy.Pattern) bool {
	if len(allowed) == 0 {
		return len(exceptions) == 0
	}
	repeated := indexList(allowed).lastIndex
	for _, exception := range exceptions {
		if _, ok := repeated[meaning(exception)]; ok {
			continue
		}
		if p.searchPaths(exception, allowed, nil).outcome != impossible {
			return false
		}
	}
	return true
}

// findOpenParent looks for a folder that the pattern names on the way to what it matches, and at which a link
// could be put. Neither the lists nor the guarded parents match it.
func (p *prover) findOpenParent(pattern policy.Pattern, guarded []policy.Pattern, lists placedLists) searchResult {
	isOpen := func(path string) bool { return !lists.match(path) }
	for _, parent := range parentsOf([]policy.Pattern{pattern}) {
		p.budget -= len(guarded)
		if slices.ContainsFunc(guarded, func(other policy.Pattern) bool { return slices.Equal(other.Segments, parent.Segments) }) {
			continue
		}
		if p.searchPaths(parent, guarded, nil).outcome == impossible {
			continue
		}
		result := p.findUnbound(parent, guarded, lists, isOpen)
		if result.outcome == impossible {
			continue
		}
		// A link gains nothing if the last name is bound in every folder to which it could lead.
		anywhere := policy.Pattern{Segments: []string{policy.AnyDepth, pattern.Segments[len(pattern.Segments)-1]}}
		if p.findUnbound(anywhere, nil, lists, isOpen).outcome == impossible {
			break
		}
		return result
	}
	return searchResult{outcome: impossible}
}
