package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// build is one build under review, with what several rules ask about it.
type build struct {
	*dsl.Build
	review *review
	tools  []*liveTool
	// probe judges names in the roots as the guard would, on no machine in particular.
	probe prober
}

func newBuild(r *review, resolved *dsl.Build) *build {
	return &build{
		Build:  resolved,
		review: r,
		tools:  liveTools(resolved.Policy),
		probe:  newProber(resolved.Policy, dsl.Nowhere.Home, dsl.Nowhere.Expand),
	}
}

// report records a finding of the current rule in this build, at an address that [dsl.Build.Range] takes.
func (b *build) report(address, format string, args ...any) {
	finding := b.review.report(b.Range(address), format, args...)
	if finding != nil && !slices.Contains(finding.Environments, b.Environment) {
		finding.Environments = append(finding.Environments, b.Environment)
	}
}

// keepAllowFor marks a lint:allow comment for the current rule as used, although there is no finding at the address.
//
// Rules call it where only an outer root's pattern prevents the finding. That has a warning
// of its own, restricted-root, which must not fail the policy by way of unused-allow.
func (b *build) keepAllowFor(address string) {
	b.review.allows.accept(b.review.rule.id, b.Range(address))
}

func (b *build) anyTool(test func(*liveTool) bool) bool { return slices.ContainsFunc(b.tools, test) }

func (b *build) isReached(root *policy.Root) bool {
	return b.anyTool(func(t *liveTool) bool { return t.reaches(root.Name) })
}

func (b *build) isMemoryRoot(root *policy.Root) bool {
	return b.anyTool(func(t *liveTool) bool { return t.isMemory() && t.reaches(root.Name) })
}

// quotedList lists the first few names and counts the rest, so that a message stays one short line.
func quotedList(names []string) string {
	const shown = 4
	var quoted []string
	for _, name := range names[:min(shown, len(names))] {
		quoted = append(quoted, strconv.Quote(name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > shown {
		list += " and " + strconv.Itoa(len(names)-shown) + " more"
	}
	return list
}
