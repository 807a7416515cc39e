package lint

// This file checks a ceiling's deny and protect.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/diff"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *ceilingReview) checkDeny(b *build, root *policy.Root) {
	deny, _ := listsThatBind(b, root)
	var gaps []diff.Gap
	for _, required := range listsRequired(c.Deny, root) {
		gaps = append(gaps, c.prover.Gaps(required, deny)...)
	}
	c.reportGaps(b, rootGaps{root: root, duty: mustDeny, patterns: c.Deny, gaps: gaps})
}

func (c *ceilingReview) checkProtect(b *build, root *policy.Root) {
	if !b.isWritten(root) {
		return
	}
	all := listsRequired(c.Protect, root)
	for _, outer := range rootsAround(b, root) {
		// The outer root is not checked itself, so a pattern such as "/config/app.yaml" could be evaded by a root at "config".
		if !b.isWritten(outer.root) {
			all = append(all, diff.PlacedPatterns{Patterns: c.Protect, Folder: outer.pathDown})
		}
	}
	deny, protect := listsThatBind(b, root)
	var gaps []diff.Gap
	for _, required := range all {
		gaps = append(gaps, c.prover.Gaps(required, slices.Concat(protect, deny))...)
	}
	c.reportGaps(b, rootGaps{root: root, duty: mustProtect, patterns: c.Protect, gaps: gaps})

	// The fix for a gap mends the links too.
	if len(gaps) > 0 || !b.anyTool(func(t *liveTool) bool { return t.mayPutLinkIn(root) }) {
		return
	}
	for _, required := range all {
		gaps = append(gaps, c.prover.LinkGaps(required, deny, protect)...)
	}
	c.reportLinkGaps(b, root, gaps)
}

// mayPutLinkIn reports whether the tool can make a link in the root, or give a link that is there another name.
func (t *liveTool) mayPutLinkIn(root *policy.Root) bool {
	relinks := func(slot sample.Slot) bool { return slot.Access == policy.Relink }
	if !isFolder(root) || !t.isGrantedFiles(root.Name) {
		return false
	}
	return t.can.RunsCode || slices.ContainsFunc(sample.Slots(t.Tool), relinks)
}

// listsRequired returns a ceiling's list as it binds a root: from the root's top, and from the folders above.
// So a root at "~/.ssh" does not evade ".ssh/".
func listsRequired(patterns []string, root *policy.Root) []diff.PlacedPatterns {
	lists := []diff.PlacedPatterns{{Patterns: patterns}}
	if folder := locate(root.Path).knownNames(); folder != "" {
		lists = append(lists, diff.PlacedPatterns{Patterns: forAnyFolder(patterns), Folder: folder})
	}
	return lists
}

// forAnyFolder returns the patterns that mean the same from whichever folder they start.
// It leaves out one such as "*", which names nothing and would match every root.
func forAnyFolder(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(text string) bool {
		pattern, _ := policy.ParsePattern(text) // The ceiling is valid.
		namesNothing := strings.Trim(text, "*/") == ""
		return pattern.Segments[0] != policy.AnyDepth || namesNothing
	})
}

// matchOfNames returns the pattern that matches the known names of a host path, or nil.
func matchOfNames(patterns []string, names string) *policy.Pattern {
	compiled, _ := policy.CompilePatterns(forAnyFolder(patterns)) // The ceiling is valid.
	return compiled.Match(names)
}

// listsThatBind returns the lists of the root, and of the roots that are around it wherever the server starts.
func listsThatBind(b *build, root *policy.Root) (deny, protect []diff.PlacedPatterns) {
	deny = []diff.PlacedPatterns{{Patterns: root.Deny}}
	protect = []diff.PlacedPatterns{{Patterns: root.Protect}}
	for _, outer := range rootsAround(b, root) {
		if root.Env == "" && outer.root.Env == "" {
			deny = append(deny, diff.PlacedPatterns{Patterns: outer.root.Deny, Folder: outer.pathDown})
			protect = append(protect, diff.PlacedPatterns{Patterns: outer.root.Protect, Folder: outer.pathDown})
		}
	}
	return deny, protect
}

// outerRoot is a root around another, with the path from it to that one.
type outerRoot struct {
	root     *policy.Root
	pathDown string
}

// rootsAround returns the roots whose paths hold that of the given one.
func rootsAround(b *build, inner *policy.Root) []outerRoot {
	var around []outerRoot
	at := locate(inner.Path)
	for i := range b.Policy.Roots {
		outer := &b.Policy.Roots[i]
		pathDown, isAround := locate(outer.Path).pathTo(at)
		if isAround && pathDown != "" && isFolder(outer) {
			around = append(around, outerRoot{root: outer, pathDown: pathDown})
		}
	}
	return around
}

func (c *ceilingReview) checkDeniedPaths(b *build, t *liveTool) {
	for _, granted := range grantedPaths(t) {
		c.checkGrantedPath(b, t, granted, "deny", c.Deny)
	}
}

func (c *ceilingReview) checkProtectedPaths(b *build, t *liveTool) {
	for _, granted := range grantedPaths(t) {
		if granted.isWritable {
			c.checkGrantedPath(b, t, granted, "protect", c.Protect)
		}
	}
}

// checkGrantedPath reports an entry of read_paths or write_paths that a pattern names, such as "~/.ssh" or "~/.docker".
// No pattern applies inside an entry, so it says nothing of what else a folder may hold.
func (c *ceilingReview) checkGrantedPath(b *build, t *liveTool, granted grantedPath, attribute string, patterns []string) {
	key := entryKey{attribute: attribute, path: granted.path}
	if _, isJudged := c.entryProblems[key]; !isJudged {
		c.entryProblems[key] = c.describeEntry(granted.path, attribute, patterns)
	}
	if problem := c.entryProblems[key]; problem != "" {
		granted.report(b, t, problem, "Remove the entry, or name only files that the ceiling's patterns do not match.")
	}
}

// entryKey is an entry of read_paths or write_paths, and the list of the ceiling that it is held to.
type entryKey struct{ attribute, path string }

// describeEntry quotes the path and says which of the patterns names it. It returns "" if none does.
func (c *ceilingReview) describeEntry(path, attribute string, patterns []string) string {
	names := locate(path).knownNames()
	if names == "" || len(patterns) == 0 {
		return ""
	}
	if by := matchOfNames(patterns, names); by != nil {
		return fmt.Sprintf("%q, which matches %q in %s", path, by.Text, cite(c.Ceiling, attribute))
	}
	required := diff.PlacedPatterns{Patterns: forAnyFolder(patterns), Folder: names}
	if gaps := c.prover.Gaps(required, nil); len(gaps) > 0 {
		return fmt.Sprintf("%q, which holds what matches %q in %s", path, gaps[0].Pattern, cite(c.Ceiling, attribute))
	}
	return ""
}
