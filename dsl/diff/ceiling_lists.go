package diff

import (
	"iter"
	"slices"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// placedList is [PlacedPatterns], parsed.
type placedList struct {
	// patternList has the patterns rewritten to start in the root. It is not compiled.
	patternList
	// written is the list as it was given, and folder the path to the root from where it starts.
	written patternList
	folder  string
	// isOwn is false for each rewritten pattern that is the same from above the root as from the root.
	isOwn []bool
}

func place(given PlacedPatterns) placedList {
	list := placedList{written: parseList(given.Patterns), folder: given.Folder}
	if given.Folder != "" {
		if whole := list.written.compiled.Match(given.Folder + "/"); whole != nil {
			// No exception undoes the match of a folder above.
			list.patternList = indexList([]policy.Pattern{{Text: whole.Text, Segments: []string{"*"}}})
			list.isOwn = []bool{true}
			return list
		}
	}
	// An exception such as "!/a.pem" frees the top of the root only where the list starts there. From above, "*.pem" then requires more.
	areAllOwn := given.Folder == "" || slices.ContainsFunc(list.written.patterns, isAnchoredException)
	var patterns []policy.Pattern
	for _, pattern := range list.written.patterns {
		for _, rest := range seenFrom(given.Folder, pattern) {
			patterns = append(patterns, rest)
			list.isOwn = append(list.isOwn, areAllOwn || len(rest.Segments) < len(pattern.Segments))
		}
	}
	list.patternList = indexList(patterns)
	return list
}

func isAnchoredException(pattern policy.Pattern) bool {
	return pattern.Negated && pattern.Segments[0] != policy.AnyDepth
}

// seenFrom is relativeTo for a folder that may be empty.
func seenFrom(folder string, patterns ...policy.Pattern) []policy.Pattern {
	if folder == "" {
		return patterns
	}
	return relativeTo(patterns, folder)
}

// ownPatterns yields the patterns that the list requires, with their indexes. It leaves out one such as "*.pem"
// where the list starts above the root, since the same list is also required from the root itself.
func (l placedList) ownPatterns() iter.Seq2[int, policy.Pattern] {
	return func(yield func(int, policy.Pattern) bool) {
		for i, pattern := range l.patterns {
			if l.isOwn[i] && !pattern.Negated && !yield(i, pattern) {
				return
			}
		}
	}
}

// match asks the guard's own matcher about a path in the root.
func (l placedList) match(path string) *policy.Pattern {
	return l.written.compiled.Match(policy.Join(l.folder, path))
}

// placedLists add up: an exception in one undoes nothing in another.
type placedLists []placedList

func placeAll(given []PlacedPatterns) placedLists {
	var lists placedLists
	for _, list := range given {
		if len(list.Patterns) > 0 {
			lists = append(lists, place(list))
		}
	}
	return lists
}

func (lists placedLists) match(path string) bool {
	return slices.ContainsFunc(lists, func(list placedList) bool { return list.match(path) != nil })
}

// size counts the patterns, which is about the work of one match.
func (lists placedLists) size() int {
	size := 0
	for _, list := range lists {
		size += len(list.patterns)
	}
	return size
}

// likeliestCover returns the part of the list that matches a sample of the pattern, with the exceptions
// that can undo it. It matches nothing that the whole list does not, and is empty if the sample has no match.
func (l placedList) likeliestCover(pattern policy.Pattern) []policy.Pattern {
	guess, ok := sample.Path(pattern)
	if !ok {
		return nil
	}
	cover := l.match(guess)
	if cover == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.patterns), func(other policy.Pattern) bool {
		mayUndo := other.Negated && mayEndAlike(other, *cover)
		return other.Text != cover.Text && !mayUndo
	})
}
