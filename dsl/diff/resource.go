package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/offered"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describeFiles returns a text such as: "**/*.md" in root docs.
func describeFiles(resource *policy.Resource) string {
	return fmt.Sprintf("%q in root %s", resource.Glob, resource.Root)
}

func (c *comparison) addResource(tool *policy.Tool) {
	c.wider(tool.Address(), "%s is new: it offers the files that match %s", subjectOf(tool), describeFiles(tool.Resource)).
		withDetails(tool).withExample(c.now.tellingHint(tool), hint{tool: tool})
}

// tellingHint is a hint at the well-known files that a resource's glob matches, such as ".env".
func (s side) tellingHint(tool *policy.Tool) hint {
	files := slices.DeleteFunc(slices.Clone(wellKnownFiles), func(file string) bool { return !tool.Resource.Matches(file) })
	return hint{tool: tool, root: s.Root(tool.Resource.Root), files: files}
}

func (c *comparison) compareResource(old, now *policy.Tool) {
	if c.newName[old.Resource.Root] == now.Resource.Root {
		c.compareGlobs(old, now)
	} else {
		c.moveResource(old, now)
	}
	compareLimit(c, "limits.timeout", "the timeout of resources", old.Timeout, now.Timeout, policy.FormatDuration)
}

// moveResource records that a resource has another root. Each URI now means another file, so the globs are not compared.
func (c *comparison) moveResource(old, now *policy.Tool) {
	from := c.old.Root(old.Resource.Root)
	to := c.now.Root(now.Resource.Root)
	// A URI has no host path, so only one that the old root or the old glob refused can show the move.
	files := c.prover.pathsMatching(from.Deny)
	if file := c.prover.newlyOffered(old.Resource, now.Resource).text; file != "" {
		files = append(files, file)
	}
	c.wider(now.Address()+".root", "%s now offers %s (%s), and not %s (%s)",
		subjectOf(now), describeFiles(now.Resource), describePlace(to), describeFiles(old.Resource), describePlace(from)).
		withExample(hint{tool: now, root: to, files: files}, hint{tool: now})
}

// compareGlobs reports a glob that matches both more and less only as wider.
func (c *comparison) compareGlobs(old, now *policy.Tool) {
	at := now.Address() + ".glob"
	edit := fmt.Sprintf("glob was %q and is now %q", old.Resource.Glob, now.Resource.Glob)
	gained := c.prover.newlyOffered(old.Resource, now.Resource)
	switch {
	case gained.outcome == found:
		inRoot := hint{tool: now, root: c.now.Root(now.Resource.Root), files: []string{gained.text}}
		c.wider(at, "%s offers more files: %s", subjectOf(now), edit).withExample(c.now.tellingHint(now), inRoot, hint{tool: now})
	case gained.outcome == undecided:
		c.wider(at, "%s may offer more files, since the proof did not finish: %s", subjectOf(now), edit).withExample(hint{tool: now})
	case c.prover.newlyOffered(now.Resource, old.Resource).outcome != impossible:
		c.narrower(at, "%s offers fewer files: %s", subjectOf(now), edit)
	}
}

// newlyOffered looks for a path that the new glob matches and the old one does not. It takes no account of the root's rules.
// Unlike a root's pattern, a glob does not match what a matched folder holds, so the search goes on below a path that both match.
func (p *prover) newlyOffered(old, now *policy.Resource) searchResult {
	before, _ := policy.ParseGlob(old.Glob) // The policies are valid.
	after, _ := policy.ParseGlob(now.Glob)
	if slices.Equal(before.Segments, after.Segments) {
		return searchResult{outcome: impossible}
	}
	for _, guess := range offered.Samples(now) {
		if !old.Matches(guess) {
			return searchResult{outcome: found, text: guess}
		}
	}
	target, isTargetExact := pathExpression(after)
	filter, isFilterExact := pathExpression(before)
	if !isTargetExact || !isFilterExact {
		return searchResult{outcome: undecided}
	}
	result := p.search(target, []string{notAPath, filter}, func(matches []bool) verdict {
		isNotAPath := matches[0]
		matchedBefore := matches[1]
		switch {
		case isNotAPath:
			return rejectWithExtensions
		case matchedBefore:
			return reject
		}
		return accept
	})
	result.text = strings.TrimSuffix(result.text, "/")
	return result
}

// resourcesIn returns the tool of each resource that offers files of the root.
func (s side) resourcesIn(root *policy.Root) []*policy.Tool {
	return slices.DeleteFunc(slices.Clone(s.offers), func(tool *policy.Tool) bool { return !slices.Contains(tool.Roots, root.Name) })
}

// offersAny reports whether a resource lets a caller read a file of the root that one of the lost patterns matches.
func (s side) offersAny(root *policy.Root, losses []loss) bool {
	resources := s.resourcesIn(root)
	if s.layout == nil || len(resources) == 0 {
		return false
	}
	lost := parseList(patternsOf(losses)).compiled
	for _, tool := range resources {
		for _, file := range filesNear(tool.Resource, pathsOf(losses)) {
			refusal := offered.Refusal(s.Policy, s.layout, tool.Resource, tool.Resource.URI(file))
			if refusal == nil && lost.Match(file) != nil {
				return true
			}
		}
	}
	return false
}
