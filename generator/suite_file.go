package generator

import (
	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator/suite"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// suiteFile is what the template of the suite is given.
type suiteFile struct {
	// Runtime is the import path of the runtime.
	Runtime string
	Policy  *policy.Policy
	Suite   *suite.Suite
}

// suite is not put through gofmt, which would be most of the generator's time.
// Its template is already in that layout, and the tests hold it to that.
func (r *renderer) suite(name string, build *dsl.Build) error {
	plan, err := suite.Plan(build)
	if err != nil {
		return err
	}
	source, err := execute("suite_test.go.tmpl", suiteFile{Runtime: r.Runtime, Policy: build.Policy, Suite: plan})
	r.add(Files{name: generatedGo(source)})
	return err
}
