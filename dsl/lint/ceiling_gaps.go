package lint

// This file words what a root leaves open of a ceiling's patterns.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/diff"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// duty is what one of a ceiling's lists asks of a root.
type duty struct {
	// attribute names the list, in the ceiling and in the root. It is also the verb.
	attribute string
	// access is what must be refused, and verb the word for it.
	access policy.Access
	verb   string
}

var (
	mustDeny    = duty{attribute: "deny", access: policy.Read, verb: "read"}
	mustProtect = duty{attribute: "protect", access: policy.Write, verb: "change"}
)

// rootGaps is all that one root leaves open of one list of a ceiling.
type rootGaps struct {
	root *policy.Root
	duty duty
	// patterns are the ceiling's.
	patterns []string
	gaps     []diff.Gap
}

// matcher returns a function that reports whether the ceiling's patterns match a file of the root, from its top or with the folders above.
func (g rootGaps) matcher() func(file string) bool {
	fromTop, _ := policy.CompilePatterns(g.patterns) // The ceiling is valid.
	fromAbove, _ := policy.CompilePatterns(forAnyFolder(g.patterns))
	folder := locate(g.root.Path).knownNames()
	return func(file string) bool {
		matchesOnlyFromAbove := fromAbove.Match(file) == nil && fromAbove.Match(policy.Join(folder, file)) != nil
		return matchesOnlyFromAbove || fromTop.Match(file) != nil
	}
}

// reportGaps gives one finding. It tells of the gaps that could not be decided only if a path shows no other.
func (c *ceilingReview) reportGaps(b *build, all rootGaps) {
	address := "root." + all.root.Name + "." + all.duty.attribute
	shown := all
	shown.gaps = slices.DeleteFunc(slices.Clone(all.gaps), isUndecided)
	if len(shown.gaps) > 0 {
		cause := fmt.Sprintf("%s %q", address, shown.gaps)
		if _, known := c.worded[cause]; !known {
			c.worded[cause] = c.describeGaps(b, shown)
		}
		b.reportWorded(address, c.worded[cause])
		return
	}
	if len(all.gaps) > 0 {
		b.reportWorded(address, wording{
			message: fmt.Sprintf("Root %q cannot be proved to %s all that matches %s in %s: the patterns are too complex to compare.",
				all.root.Name, all.duty.attribute, quotedList(patternsOf(all.gaps)), cite(c.Ceiling, all.duty.attribute)),
			fix: fmt.Sprintf("Add the ceiling's patterns, as they are written, to the end of the root's %s.", all.duty.attribute),
		})
	}
}

func isUndecided(gap diff.Gap) bool { return gap.Path == "" }

func patternsOf(gaps []diff.Gap) []string {
	var patterns []string
	seen := map[string]bool{}
	for _, gap := range gaps {
		if !seen[gap.Pattern] {
			seen[gap.Pattern] = true
			patterns = append(patterns, gap.Pattern)
		}
	}
	return patterns
}

func (c *ceilingReview) describeGaps(b *build, open rootGaps) wording {
	name := open.root.Name
	attribute := open.duty.attribute
	text := wording{message: fmt.Sprintf("Root %q does not %s all that matches %s in %s.",
		name, attribute, quotedList(patternsOf(open.gaps)), cite(c.Ceiling, attribute))}

	// To repeat the ceiling's list does not mend what it matches from a folder above the root.
	compiled, _ := policy.CompilePatterns(open.patterns) // The ceiling is valid.
	isMatchedFromAbove := func(gap diff.Gap) bool { return compiled.Match(gap.Path) == nil }
	if i := slices.IndexFunc(open.gaps, isMatchedFromAbove); i >= 0 {
		text.message += fmt.Sprintf(" The root's own folder, %q, is part of what %q names.", open.root.Path, open.gaps[i].Pattern)
		text.fix = fmt.Sprintf("Move the root, or add patterns to its %s for all that the ceiling matches there, such as %q.", attribute, open.gaps[i].Path)
		if matchOfNames(open.patterns, locate(open.root.Path).knownNames()+"/") != nil {
			text.fix = "Move the root, since the ceiling matches all that it holds."
		}
		open.gaps = open.gaps[i:]
	}
	text.message += " " + showGap(b, open)
	return text
}

// showGap returns a sentence with a call that is over the ceiling, or else with a file that is open.
func showGap(b *build, open rootGaps) string {
	const mostFilesTried = 4
	var files []string
	for _, gap := range open.gaps[:min(len(open.gaps), mostFilesTried)] {
		file := gap.Path
		if strings.HasSuffix(file, "/") {
			// The ceiling matches all that the folder holds, and a call can show that only with a file.
			file += "example.txt"
		}
		files = append(files, file)
	}
	finder := callFinder{build: b, root: open.root, access: open.duty.access}
	if call := finder.find(files); call != "" {
		return call
	}
	if read := finder.findURI(files, open.matcher()); read != "" {
		return read
	}
	file := open.gaps[0].Path
	if !b.probe.permits(open.root.Name, file, open.duty.access) {
		return fmt.Sprintf("One such file is %q. Another root's patterns count only for a root that is inside that one wherever the server starts.", file)
	}
	if i := slices.IndexFunc(b.tools, finder.isCommandThere); i >= 0 {
		return fmt.Sprintf("%s can %s %q.", b.tools[i].subject(), open.duty.verb, file)
	}
	return fmt.Sprintf("One such file is %q.", file)
}

func (c *ceilingReview) reportLinkGaps(b *build, root *policy.Root, gaps []diff.Gap) {
	if len(gaps) == 0 {
		return
	}
	problem := "cannot be proved to keep a link from being put"
	if link := strings.TrimSuffix(gaps[0].Path, "/"); link != "" {
		problem = fmt.Sprintf("lets a link be put at %q,", link)
	}
	b.report("root."+root.Name+".protect", "Root %q %s on the way to %q in %s. A tool could then change such a file under another name.",
		root.Name, problem, gaps[0].Pattern, cite(c.Ceiling, "protect"))
}
