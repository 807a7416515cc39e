package diff

// This file proves that the lists which bind a root match all that a ceiling's list does.
// It differs from pattern.go in that several lists add up, and each may start in a folder above the root.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// PlacedPatterns is a valid list of patterns, as seen from a root.
type PlacedPatterns struct {
	Patterns []string
	// Folder is the path to the root from the folder in which the patterns start. It is empty if they start in the root.
	Folder string
}

// Gap is a pattern of a ceiling that a root is not proved to keep.
type Gap struct {
	Pattern string
	// Path shows the gap, and is relative to the root. It ends in a slash if only a folder there is open.
	// It is empty if the search could neither find such a path nor rule it out.
	Path string
}

// CeilingProver holds roots to the patterns of a ceiling. Its calls share a bound on their work. Past it, a pattern
// is a gap unless a list plainly repeats it.
type CeilingProver struct {
	prover *prover
	// answers spares the work of a question that several roots or builds ask.
	answers map[string][]Gap
}

// NewCeilingProver returns a prover that has all of its budget.
func NewCeilingProver() *CeilingProver {
	return &CeilingProver{prover: newProver(), answers: map[string][]Gap{}}
}

// Gaps returns the required patterns that match a path in the root which none of the given lists matches.
// Of a list that starts above the root, it leaves out what the same list would require from the root itself.
func (c *CeilingProver) Gaps(required PlacedPatterns, given []PlacedPatterns) []Gap {
	key := fmt.Sprintf("gaps %q%q", required, given)
	if gaps, ok := c.answers[key]; ok {
		return gaps
	}
	wanted := place(required)
	lists := placeAll(given)
	isOpen := func(file string) bool { return wanted.match(file) != nil && !lists.match(file) }
	var gaps []Gap
	for i, pattern := range wanted.ownPatterns() {
		result := c.prover.findUnbound(pattern, wanted.exceptionsAfter(i), lists, isOpen)
		if result.outcome != impossible {
			gaps = append(gaps, Gap{Pattern: pattern.Text, Path: cmp.Or(tellingGap(pattern, wanted, lists), result.text)})
		}
	}
	c.answers[key] = gaps
	return gaps
}

// tellingGap returns the most telling file that the pattern matches and the lists leave open, or "".
func tellingGap(pattern policy.Pattern, wanted placedList, lists placedLists) string {
	files := slices.Concat(wellKnownFiles, filesMatching(pattern.Text))
	if wanted.folder != "" {
		// In a root at "~/.ssh", the file ".ssh/id_rsa" is "id_rsa".
		top := path.Base(policy.Fold(wanted.folder)) + "/"
		var inside []string
		for _, file := range files {
			if rest, ok := strings.CutPrefix(file, top); ok {
				inside = append(inside, rest)
			}
		}
		files = inside
	}
	for _, file := range files {
		if by := wanted.match(file); by != nil && by.Text == pattern.Text && !lists.match(file) {
			return file
		}
	}
	return ""
}

// LinkGaps returns the required protect patterns that name a folder at which a link could be put.
// With "config" a link, "config/app.yaml" is a file of another name. The guard refuses such a link
// where a protect pattern names the folder, and a deny pattern has no such effect.
func (c *CeilingProver) LinkGaps(required PlacedPatterns, deny, protect []PlacedPatterns) []Gap {
	key := fmt.Sprintf("links %q%q%q", required, deny, protect)
	if gaps, ok := c.answers[key]; ok {
		return gaps
	}
	lists := placeAll(slices.Concat(deny, protect))
	var guarded []policy.Pattern
	for _, list := range protect {
		parents := parentsOf(parseList(list.Patterns).patterns)
		guarded = append(guarded, seenFrom(list.Folder, parents...)...)
	}
	var gaps []Gap
	for _, pattern := range place(required).ownPatterns() {
		if result := c.prover.findOpenParent(pattern, guarded, lists); result.outcome != impossible {
			gaps = append(gaps, Gap{Pattern: pattern.Text, Path: result.text})
		}
	}
	c.answers[key] = gaps
	return gaps
}
