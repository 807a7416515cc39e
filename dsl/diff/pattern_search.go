package diff

// This file turns lists of patterns into regular expressions, and searches all paths for one that the lists leave open.

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// notAPath matches the texts that no folded path starts with. Such a path holds no capital, no NUL and no empty name.
const notAPath = `(?s:.*)(?:[A-Z\x00]|//)|/`

// searchPaths looks for a path that the pattern matches, and that neither its exceptions nor the list do.
// What has no exact translation is left out, which can only find more paths. So the guard's matcher must confirm one that is found.
func (p *prover) searchPaths(pattern policy.Pattern, exceptions, list []policy.Pattern) searchResult {
	return p.searchLists(pattern, exceptions, placedLists{{patternList: patternList{patterns: list}}})
}

// searchLists is searchPaths for several lists that add up.
func (p *prover) searchLists(pattern policy.Pattern, exceptions []policy.Pattern, lists placedLists) searchResult {
	target, exact := pathExpression(pattern)
	if !exact || p.budget <= 0 {
		return searchResult{outcome: undecided}
	}
	excepted := translate(exceptions)
	filters := append([]string{notAPath}, excepted.expressions...)
	var translated []translation
	for _, list := range lists {
		// To leave a list out can only find more paths.
		if listed := translate(list.patterns); !listed.lacksAnException {
			translated = append(translated, listed)
			filters = append(filters, listed.expressions...)
		}
	}
	return p.search(target, filters, func(matches []bool) verdict {
		isNotAPath := matches[0]
		exceptionMatches := matches[1 : 1+len(excepted.patterns)]
		listMatches := matches[1+len(excepted.patterns):]
		isOpen := func(asFolder bool) bool {
			isExcepted := lastMatching(excepted.patterns, exceptionMatches, asFolder) != nil
			return !isExcepted && !anyBinds(translated, listMatches, asFolder)
		}
		switch {
		case isNotAPath, anyBinds(translated, listMatches, true):
			return rejectWithExtensions
		case isOpen(false), isOpen(true):
			return accept
		}
		return reject
	})
}

// anyBinds reports whether one of the lists matches a path. matches says which of their patterns match its text, list after list.
func anyBinds(lists []translation, matches []bool, asFolder bool) bool {
	for _, list := range lists {
		last := lastMatching(list.patterns, matches[:len(list.patterns)], asFolder)
		if last != nil && !last.Negated {
			return true
		}
		matches = matches[len(list.patterns):]
	}
	return false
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
