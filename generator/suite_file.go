package generator

import (
	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator/suite"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// suiteFile is what the template of the suite is given.
type suiteFile struct {
	// Runtime is the import path of the runtime.
	Runtime string
	Tables  cross.Tables
	// HasSandbox is whether a command runs in a named sandbox.
	HasSandbox bool
	// HasStagedUpstream is whether an upstream is started for each call in a named sandbox.
	HasStagedUpstream bool
}

// suite renders the tests of a build. Each row of a table is one line and nothing is
// aligned across lines, so that unrelated changes to a policy merge without a conflict.
func (r *renderer) suite(name string, build *dsl.Build) error {
	file := suiteFile{Runtime: r.Runtime, Tables: suite.Tables(build)}
	for i := range build.Policy.Tools {
		tool := &build.Policy.Tools[i]
		if cross.RunsScript(tool) {
			file.HasSandbox = true
			file.HasStagedUpstream = file.HasStagedUpstream || isStagedUpstream(build.Policy, tool)
		}
	}
	source, err := executeGo("suite_test.go.tmpl", file)
	r.add(Files{name: generatedGo(source)})
	return err
}

// isStagedUpstream reports whether the suite needs the package of named sandboxes for an upstream's tool.
func isStagedUpstream(p *policy.Policy, tool *policy.Tool) bool {
	return tool.Abilities().Upstream != nil && cross.RunsScript(tool) && p.EverLive(tool)
}
