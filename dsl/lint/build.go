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
	// tools are those that some way of starting the server makes live.
	tools []*liveTool
	// probe judges names in the roots as the guard would, on no machine in particular.
	probe prober
}

type liveTool struct {
	*policy.Tool
	// grants has one grant for each mode in which the tool can be live.
	grants []policy.Grant
}

func newBuild(r *review, resolved *dsl.Build) *build {
	p := resolved.Policy
	b := &build{Build: resolved, review: r, probe: newProber(p, dsl.Nowhere.Home, dsl.Nowhere.Expand)}
	for i := range p.Tools {
		t := &liveTool{Tool: &p.Tools[i]}
		for m := range p.Modes {
			if grant := (policy.Grant{Mode: &p.Modes[m], AllowExec: true}); t.Refused(grant) == nil {
				t.grants = append(t.grants, grant)
			}
		}
		if len(t.grants) > 0 {
			b.tools = append(b.tools, t)
		}
	}
	return b
}

func (b *build) report(address, format string, args ...any) {
	finding := b.review.report(b.Range(address), format, args...)
	if finding != nil && !slices.Contains(finding.Environments, b.Environment) {
		finding.Environments = append(finding.Environments, b.Environment)
	}
}

// reportIf reports a finding if it holds. Otherwise it counts a comment that would accept it as used:
// a grant that an outer pattern takes away has its own warning, which must not fail the policy through unused-allow.
func (b *build) reportIf(holds bool, address, format string, args ...any) {
	if holds {
		b.report(address, format, args...)
	} else {
		b.review.accept(b.review.rule.id, b.Range(address))
	}
}

func (b *build) anyTool(test func(*liveTool) bool) bool { return slices.ContainsFunc(b.tools, test) }

// reaches reports whether the tool can open anything in the root. A handler
// gets at files only through its path parameters.
func (t *liveTool) reaches(root string) bool {
	return slices.Contains(t.Roots, root) && (t.Handler == nil || slices.ContainsFunc(t.Params, holdsPath))
}

// changes reports whether the policy grants the tool a change to the root, in some mode.
func (t *liveTool) changes(root string) bool {
	return t.ChangesRoots() && slices.ContainsFunc(t.grants, func(g policy.Grant) bool { return t.Writes(g, root) })
}

func (t *liveTool) isMemory() bool { return t.Builtin == policy.MemoryBuiltin }

func holdsPath(p policy.Param) bool {
	return p.Type == policy.TypePath || slices.ContainsFunc(p.Fields, holdsPath)
}

// eachBuild, eachRoot, eachTool and eachExec turn a check of one part into a check of the policy.
func eachBuild(check func(*build)) func(*review) {
	return func(r *review) {
		for _, b := range r.builds {
			check(b)
		}
	}
}

func eachRoot(check func(*build, *policy.Root)) func(*review) {
	return eachBuild(func(b *build) {
		for i := range b.Policy.Roots {
			check(b, &b.Policy.Roots[i])
		}
	})
}

func eachTool(check func(*build, *liveTool)) func(*review) {
	return eachBuild(func(b *build) {
		for _, t := range b.tools {
			check(b, t)
		}
	})
}

func eachExec(check func(*build, *liveTool)) func(*review) {
	return eachTool(func(b *build, t *liveTool) {
		if t.Exec != nil {
			check(b, t)
		}
	})
}

// quoteAll lists the first few names, so that a message stays one short line.
func quoteAll(names []string) string {
	const most = 4
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		return strings.Join(quoted, ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return strings.Join(quoted, ", ")
}
