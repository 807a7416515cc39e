package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest returns a sentence that offers the known name nearest to a wrong one, or lists them.
func Suggest(wrong string, known []string) string {
	const (
		mostListed = 24
		// mostCompared bounds the time that a policy with thousands of wrong names takes.
		mostCompared = 200
	)
	known = slices.Sorted(slices.Values(known[:min(len(known), mostCompared)]))
	if name := nearest(wrong, known); name != "" {
		return fmt.Sprintf("Did you mean %q?", name)
	}
	if len(known) == 0 {
		return "There are none to choose from."
	}
	if len(known) > mostListed {
		known = append(known[:mostListed], "…")
	}
	return "Choose from: " + strings.Join(known, ", ") + "."
}

// nearest returns the first of the known names that are fewest edits from the wrong one, in any letter case.
// It returns "" if none is near enough for a typo: two to four edits, depending on the length.
func nearest(wrong string, known []string) string {
	const longestCompared = 40
	if len(wrong) > longestCompared {
		return ""
	}
	best := ""
	mostEdits := min(max(len(wrong)/3, 2), 4)
	for _, name := range known {
		lengthDifference := max(len(wrong)-len(name), len(name)-len(wrong))
		if lengthDifference > mostEdits {
			continue
		}
		edits := levenshtein.Distance(strings.ToLower(wrong), strings.ToLower(name), nil)
		if edits <= mostEdits {
			best = name
			mostEdits = edits - 1
		}
	}
	return best
}
