package generator

import (
	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator/suite"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
)

// suiteFile is what the template of the suite is given.
type suiteFile struct {
	// Runtime is the import path of the runtime.
	Runtime string
	Tables  cross.Tables
	// HasSandbox is whether a command runs in a named sandbox.
	HasSandbox bool
}

// suite renders the tests of a build. Each row of a table is one line and nothing is
// aligned across lines, so that unrelated changes to a policy merge without a conflict.
func (r *renderer) suite(name string, build *dsl.Build) error {
	source, err := executeGo("suite_test.go.tmpl", suiteFile{
		Runtime:    r.Runtime,
		Tables:     suite.Tables(build),
		HasSandbox: hasStagedCommand(build.Policy),
	})
	r.add(Files{name: generatedGo(source)})
	return err
}
