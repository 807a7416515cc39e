package diff

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// side is the old or the new version of one build, prepared for many look-ups and calls.
type side struct {
	*policy.Policy
	build *dsl.Build
	// layout is nil if the roots cannot be laid out, and then no call is judged.
	layout *policy.Layout
	// offers are the tools that serve the resources and the prompts.
	offers []*policy.Tool
	// callable has the policy's own tools, and then the offers.
	callable []*policy.Tool
	// tools has the callable tools, by name.
	tools map[string]*policy.Tool
	// audiences has the callers from whom each root is not hidden, by its name.
	audiences map[string]audience
	// importsRuntime is [dsl.Config.ImportsRuntime].
	importsRuntime bool
	lock           *lockFile
}

func newSide(config *dsl.Config, build *dsl.Build) side {
	s := side{
		Policy:         withoutUnlockedTools(build.Policy),
		build:          build,
		tools:          map[string]*policy.Tool{},
		audiences:      map[string]audience{},
		importsRuntime: config.ImportsRuntime,
		lock:           newLockFile(config),
	}
	s.layout, _ = s.Layout(dsl.Nowhere)
	s.offers = s.OfferTools()
	for i := range s.Tools {
		s.callable = append(s.callable, &s.Tools[i])
	}
	s.callable = append(s.callable, s.offers...)
	for _, tool := range s.callable {
		s.tools[tool.Name] = tool
	}
	for _, root := range s.Roots {
		s.audiences[root.Name] = s.audience(root.Roles)
	}
	return s
}

// emptySide is the old side of a new build. It has no tool, so it refuses every call.
func emptySide() side { return newSide(&dsl.Config{}, &dsl.Build{Policy: &policy.Policy{}}) }

// hasAttribute reports whether the attribute is written in the block at the address, and is not left to its default.
func (s side) hasAttribute(block, attribute string) bool {
	// For an attribute that is not written, Range gives the block.
	return s.build.Range(block+"."+attribute) != s.build.Range(block)
}

// position is a line of the policy or of its lock.
type position struct {
	file string
	line int
}

func startOfRange(at hcl.Range) position { return position{file: at.Filename, line: at.Start.Line} }

func (s side) positionOf(address string) position { return startOfRange(s.build.Range(address)) }
