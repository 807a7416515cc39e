package lint

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// mostExceptions is how many "!" patterns are checked, in all builds together.
// Each check reads the whole list, and that of every root around it.
const mostExceptions = 500

func patternLists(root *policy.Root) map[string][]string {
	return map[string][]string{"deny": root.Deny, "protect": root.Protect, "ignore": root.Ignore}
}

// checkExceptions reports each "!" pattern that is proved to free no path.
func checkExceptions(b *build, root *policy.Root) {
	for _, attribute := range []string{"deny", "protect", "ignore"} {
		address := "root." + root.Name + "." + attribute
		patterns := patternLists(root)[attribute]
		for i := 0; i < len(patterns) && b.review.exceptionsChecked < mostExceptions; i++ {
			exception := patterns[i]
			if !strings.HasPrefix(exception, "!") {
				continue
			}
			b.review.exceptionsChecked++
			without := slices.Delete(slices.Clone(patterns), i, i+1)
			if b.review.covers(patterns, without) {
				b.report(address, "The exception %q frees nothing: root %q has the same %s without it.", exception, root.Name, attribute)
				// Of two exceptions that repeat each other, one is needed.
				patterns = without
				i--
			} else if outer := b.overruledBy(root, attribute, exception); outer != "" {
				b.report(address, "The exception %q frees nothing: the %s of root %q, around root %q, matches the same paths.", exception, attribute, outer, root.Name)
			}
		}
	}
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// overruledBy names a root around this one whose own list matches all that the exception does.
func (b *build) overruledBy(root *policy.Root, attribute, exception string) string {
	if root.Store != nil {
		return ""
	}
	// A pattern with no slash before its end matches at any depth.
	inside := strings.TrimSuffix(exception[1:], "/")
	if !strings.Contains(inside, "/") {
		inside = "**/" + inside
	}
	for i := range b.Policy.Roots {
		outer := &b.Policy.Roots[i]
		relative, nested := below(b.probe.places[outer.Name].Dir, b.probe.places[root.Name].Dir)
		if outer == root || outer.Store != nil || !nested {
			continue
		}
		fromOuter := "/" + escapeGlob.Replace(relative) + "/" + strings.TrimPrefix(inside, "/")
		if _, err := policy.ParsePattern(fromOuter); err == nil && b.review.covers(patternLists(outer)[attribute], []string{fromOuter}) {
			return outer.Name
		}
	}
	return ""
}
