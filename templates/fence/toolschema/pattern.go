package toolschema

import (
	"regexp/syntax"
	"slices"
)

// These bound the compiled size of one pattern, and of all in a schema.
const (
	maxInstructions      = 5_000
	maxInstructionsInAll = 200_000
)

// runnablePatterns returns the size of each pattern that the validator is to run. The others are left to the
// server that the schema comes from: RE2 lacks their syntax, or would make too large a program of them.
func (s *Schema) runnablePatterns() map[string]int {
	var patterns []string
	uses := map[string]int{}
	for _, n := range s.nodes {
		for _, k := range n.keywords {
			for _, pattern := range k.patterns() {
				if uses[pattern] == 0 {
					patterns = append(patterns, pattern)
				}
				uses[pattern]++
			}
		}
	}
	sizes := map[string]int{}
	left := maxInstructionsInAll
	for _, pattern := range patterns {
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			continue
		}
		// The validator compiles a pattern again for each use.
		if size := instructions(parsed); size <= maxInstructions && size*uses[pattern] <= left {
			sizes[pattern] = size
			left -= size * uses[pattern]
		}
	}
	return sizes
}

// instructions estimates the size of an expression's program.
func instructions(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// hasPattern reports whether the keyword has a regular expression that the test picks.
func (k keyword) hasPattern(test func(string) bool) bool {
	return slices.ContainsFunc(k.patterns(), test)
}

// patterns returns the regular expressions of the keyword.
func (k keyword) patterns() []string {
	var patterns []string
	switch k.name {
	case "pattern":
		patterns = append(patterns, k.value.Text)
	case "patternProperties":
		for _, c := range k.children {
			patterns = append(patterns, c.name)
		}
	}
	return patterns
}
