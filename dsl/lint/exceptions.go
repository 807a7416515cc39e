package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxExceptionsChecked is how many "!" patterns are checked, in all builds together.
// There is a limit because each check reads the whole list, and that of every root around it.
const maxExceptionsChecked = 500

// patternAttribute is one of the lists of patterns that a root has.
type patternAttribute struct {
	name string
	of   func(*policy.Root) []string
}

var denyAttribute = patternAttribute{name: "deny", of: func(root *policy.Root) []string { return root.Deny }}

var patternAttributes = []patternAttribute{
	denyAttribute,
	{name: "protect", of: func(root *policy.Root) []string { return root.Protect }},
	{name: "ignore", of: func(root *policy.Root) []string { return root.Ignore }},
}

// checkExceptions reports each "!" pattern that is proved to free no path.
func checkExceptions(b *build, root *policy.Root) {
	for _, attribute := range patternAttributes {
		checkExceptionsIn(b, root, attribute)
	}
}

func checkExceptionsIn(b *build, root *policy.Root, attribute patternAttribute) {
	address := "root." + root.Name + "." + attribute.name
	patterns := attribute.of(root)
	// earlier has the patterns read so far, without the exceptions found to be needless.
	// So of two exceptions that repeat each other, only one is reported.
	var earlier []string
	// A preset or an imported list is written for many roots, and the policy's author cannot take one exception out of it.
	isFromPreset := dsl.FromPreset(patterns)
	for i, pattern := range patterns {
		if !strings.HasPrefix(pattern, "!") || isFromPreset[i] || b.review.isImported(pattern) {
			earlier = append(earlier, pattern)
			continue
		}
		if b.review.exceptionsChecked >= maxExceptionsChecked {
			return
		}
		b.review.exceptionsChecked++
		with := slices.Concat(earlier, patterns[i:])
		without := slices.Concat(earlier, patterns[i+1:])
		if b.review.covers(with, without) {
			b.report(address, "The exception %q frees nothing: root %q has the same %s without it.", pattern, root.Name, attribute.name)
			continue
		}
		earlier = append(earlier, pattern)
		if outer := b.overrulingRoot(root, attribute, pattern); outer != nil {
			b.reportWorded(address, wording{
				message: fmt.Sprintf("The exception %q frees nothing: the %s of root %q, around root %q, matches the same paths.",
					pattern, attribute.name, outer.Name, root.Name),
				fix: fmt.Sprintf("Free the same paths at the end of the %s of root %q. Or remove the exception.", attribute.name, outer.Name),
			})
		}
	}
}

// isImported reports whether a pattern may come from an import, since the policy has one and does not write the pattern itself.
func (r *review) isImported(pattern string) bool {
	if len(r.config.Imports) == 0 {
		return false
	}
	if r.ownTexts == nil {
		r.ownTexts = textsIn(r.config.Syntax)
	}
	return !r.ownTexts[pattern]
}

// overrulingRoot returns a root around this one whose own list matches all that the exception does, or nil.
func (b *build) overrulingRoot(root *policy.Root, attribute patternAttribute, exception string) *policy.Root {
	if !isFolder(root) {
		return nil
	}
	for i := range b.Policy.Roots {
		outer := &b.Policy.Roots[i]
		relative, isInside := below(b.probe.places[outer.Name].Dir, b.probe.places[root.Name].Dir)
		if outer == root || !isFolder(outer) || !isInside {
			continue
		}
		pattern := patternFromOuter(relative, exception)
		if _, err := policy.ParsePattern(pattern); err != nil {
			continue
		}
		if b.review.covers(attribute.of(outer), []string{pattern}) {
			return outer
		}
	}
	return nil
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// patternFromOuter returns the pattern by which an outer root would match what an exception of the root in
// its folder frees. For the folder "sub", the exception "!a.pem" gives "/sub/**/a.pem".
func patternFromOuter(folder, exception string) string {
	pattern := strings.TrimSuffix(strings.TrimPrefix(exception, "!"), "/")
	if !strings.Contains(pattern, "/") {
		// A pattern with no slash before its end matches at any depth.
		pattern = "**/" + pattern
	}
	return "/" + escapeGlob.Replace(folder) + "/" + strings.TrimPrefix(pattern, "/")
}
