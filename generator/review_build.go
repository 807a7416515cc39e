package generator

import (
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// buildReview works out the facts of one build.
type buildReview struct {
	environment string
	policy      *policy.Policy
	layout      *policy.Layout
	presets     []*preset
	// importsRuntime is the same for all builds.
	importsRuntime bool
	// restrictions has, by name, the nested roots that a pattern of an outer root matches.
	restrictions map[string]*policy.Restriction
	// hasHistory holds the names of the roots that keep a history.
	hasHistory map[string]bool
	// hiddenRoots are the roots that have roles. It is empty where roles bind nothing.
	hiddenRoots []hiddenRoot
	// access has every tool by name, those that serve resources and prompts too.
	access map[string]*toolAccess
	// upstreams has what the page says of each upstream, by name.
	upstreams map[string]factList
}

func newBuildReview(config *dsl.Config, build *dsl.Build, presets []*preset) (*buildReview, error) {
	layout, err := build.Policy.Layout(dsl.Nowhere)
	if err != nil {
		return nil, err
	}
	b := &buildReview{
		environment:    build.Environment,
		policy:         build.Policy,
		layout:         layout,
		presets:        presets,
		importsRuntime: config.ImportsRuntime,
		restrictions:   map[string]*policy.Restriction{},
		hasHistory:     map[string]bool{},
	}
	for _, root := range b.policy.Roots {
		if root.History != nil {
			b.hasHistory[root.Name] = true
		}
		if by := layout.Restriction(root.Name, ""); by != nil {
			b.restrictions[root.Name] = by
		}
	}
	b.hiddenRoots = b.findHiddenRoots()
	b.access = b.accessOfTools()
	b.upstreams = b.describeUpstreams()
	return b, nil
}

// toolNames returns the rows of the table. Their labels are plain names, not Markdown.
func (b *buildReview) toolNames() factList {
	var names factList
	for _, tool := range b.policy.Tools {
		names = append(names, fact{label: tool.Name})
	}
	return names
}

// stateCells returns the named tool's cell for each mode. Another environment may have a tool that this one lacks.
func (b *buildReview) stateCells(tool string) []string {
	access := b.access[tool]
	if access == nil {
		return slices.Repeat([]string{"absent"}, len(b.policy.Modes))
	}
	cells := make([]string, len(access.modes))
	for i, mode := range access.modes {
		cells[i] = mode.state
	}
	return cells
}

// rootList names roots, or returns "" for none. It shortens a list that is in the policy's order,
// so that the page does not grow with tools times roots, and a new root does not change each tool's lines.
func (b *buildReview) rootList(names []string) string {
	if len(names) <= 1 {
		return codeSpans(names)
	}
	var others []string
	unmatched := names
	for _, root := range b.policy.Roots {
		if len(unmatched) > 0 && unmatched[0] == root.Name {
			unmatched = unmatched[1:]
		} else {
			others = append(others, root.Name)
		}
	}
	switch {
	case len(unmatched) > 0, len(others) >= len(names):
		return codeSpans(names)
	case len(others) > 0:
		return "every root except " + codeSpans(others)
	}
	return "every root"
}
