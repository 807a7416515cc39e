package diff

// This file is about the folders on the way to a protected path, at which the guard refuses a link.

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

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
