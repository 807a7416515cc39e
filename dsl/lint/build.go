package lint

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// build is one build under review, with what several rules ask about it.
type build struct {
	*dsl.Build
	review *review
	tools  []*liveTool
	// offers are the tools that serve the resources and the prompts. They only read, and run no code.
	offers []*liveTool
	// probe judges names in the roots as the guard would, on no machine in particular.
	probe prober
	// hidden are the roots that some remote callers do not get.
	hidden []hiddenRoot
}

func newBuild(r *review, resolved *dsl.Build) *build {
	b := &build{
		Build:  resolved,
		review: r,
		tools:  liveTools(resolved.Policy),
		offers: liveAmong(resolved.Policy, resolved.Policy.OfferTools()),
		probe:  newProber(resolved.Policy, dsl.Nowhere.Home, dsl.Nowhere.Expand),
	}
	b.hidden = b.findHiddenRoots()
	return b
}

// report records a finding of the current rule in this build, at an address that [dsl.Build.Range] takes.
func (b *build) report(address, format string, args ...any) {
	b.reportWorded(address, wording{message: fmt.Sprintf(format, args...)})
}

// reportWorded is report for a finding that may have a fix of its own.
func (b *build) reportWorded(address string, text wording) {
	at := b.Range(address)
	if !b.review.allows.accept(b.review.rule.id, at) {
		b.addEnvironmentTo(b.review.record(at, text))
	}
}

func (b *build) addEnvironmentTo(finding *Finding) {
	finding.Environments = appendNew(finding.Environments, b.Environment)
}

// keepAllowFor marks a lint:allow comment for the current rule as used, although there is no finding at the address.
//
// Rules call it where a comment that an earlier release needed must not fail the policy by way of unused-allow.
// Mostly an outer root's pattern prevents the finding, and that has a warning of its own, restricted-root.
func (b *build) keepAllowFor(address string) {
	b.review.allows.accept(b.review.rule.id, b.Range(address))
}

func (b *build) anyTool(test func(*liveTool) bool) bool { return slices.ContainsFunc(b.tools, test) }

func (b *build) anyToolOrOffer(test func(*liveTool) bool) bool {
	return b.anyTool(test) || slices.ContainsFunc(b.offers, test)
}

// isReached reports whether a tool reaches the root. A resource does not count.
func (b *build) isReached(root *policy.Root) bool {
	return b.anyTool(func(t *liveTool) bool { return t.reaches(root.Name) })
}

func (b *build) isWritten(root *policy.Root) bool {
	return b.anyTool(func(t *liveTool) bool { return t.isGrantedWrite(root.Name) })
}

func (b *build) isMemoryRoot(root *policy.Root) bool {
	return b.anyTool(func(t *liveTool) bool { return t.isMemory() && t.reaches(root.Name) })
}

// settingAddress returns the address of an attribute in a command's exec block, or in its named sandbox if the block lacks it.
func (b *build) settingAddress(t *liveTool, attribute string) string {
	own := t.execAddress() + "." + attribute
	// The range of an attribute that is not written is that of its block.
	if t.can.Staged && b.Range(own) == b.Range(t.execAddress()) {
		return "sandbox." + t.can.Exec.Sandbox.Name + "." + attribute
	}
	return own
}
