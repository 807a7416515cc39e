package generator

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Change is one file that is to be written or removed.
type Change struct {
	Path  string
	Drift Drift
	// Scaffold marks a file that is written once, and is the user's from then on.
	Scaffold bool

	// content is nil if the file is to be removed.
	content []byte
}

// Plan is what it takes to bring an output folder up to date with a policy.
type Plan struct {
	Config *dsl.Config
	// Dir is the output folder, made absolute.
	Dir     string
	Changes []Change
	// GoGet is the command that the enclosing module needs, or "". Its go.mod is never edited.
	GoGet string

	module enclosing
	// leftOut has the files that are not generated, since the user has a folder where they would go.
	leftOut []string
}

// ModuleDir returns the folder of the go.mod that the output belongs to.
func (p *Plan) ModuleDir() string { return p.module.dir }

// DefaultDir returns the output folder for a policy at a path: the one that it is in.
func DefaultDir(policyPath string) string {
	if info, err := os.Stat(policyPath); err == nil && info.IsDir() {
		return policyPath
	}
	return filepath.Dir(policyPath)
}

// NewPlan compares the folder with what the policy gives. It changes nothing.
func NewPlan(config *dsl.Config, dir string) (*Plan, error) {
	return newPlanIn(config, dir, findModule)
}

// newPlanIn is NewPlan for the module that moduleOf chooses.
func newPlanIn(config *dsl.Config, dir string, moduleOf func(out, server string) (enclosing, error)) (*Plan, error) {
	dir, err := outputDir(dir)
	if err != nil {
		return nil, err
	}
	before, err := readManifest(dir, config.Server)
	if err != nil {
		return nil, err
	}
	module, err := moduleOf(dir, config.Server)
	if err != nil {
		return nil, err
	}
	if config.ImportsRuntime {
		if err := module.checkProvidesRuntime(); err != nil {
			return nil, err
		}
	}
	files, err := render(config, module.importPath)
	if err != nil {
		return nil, err
	}
	p := &Plan{Config: config, Dir: dir, module: module}
	if err := p.leaveUsersFolders(files); err != nil {
		return nil, err
	}
	compared, err := compareFolder(dir, before, files)
	if err != nil {
		return nil, err
	}

	p.Changes = compared.changes()
	if err := p.planPlaceholders(compared.want); err != nil {
		return nil, err
	}
	if err := p.planScaffolds(); err != nil {
		return nil, err
	}
	after := newManifest(config.Server, compared.want)
	after.Module, err = p.planModule(before.Module)
	if err != nil {
		return nil, err
	}
	// The manifest comes last, so that a run that is cut short still knows its stale files next time.
	p.planManifest(before, after)
	return p, nil
}

// outputDir returns the folder's absolute path, with no links in it. The folder need not exist.
func outputDir(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, _, err := confine.RealPath(absolute)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is a file, and the output needs a folder", dir)
	}
	return resolved, nil
}

func (p *Plan) planManifest(before, after manifest) {
	encoded := after.encode()
	switch {
	case before.Format == 0:
		p.Changes = append(p.Changes, Change{Path: manifestFile, Drift: Missing, content: encoded})
	case !bytes.Equal(encoded, before.encode()):
		p.Changes = append(p.Changes, Change{Path: manifestFile, Drift: Outdated, content: encoded})
	}
}

// planModule sees to it that the module has what the runtime needs. It takes and returns
// the digest of the go.mod that fencegen last wrote, which is "" if it never wrote one.
func (p *Plan) planModule(written string) (string, error) {
	packages, err := runtimePackages(p.Config)
	if err != nil {
		return "", err
	}
	if slices.Contains(p.leftOut, handlerstestFile) {
		// Nothing imports it then, so Go would never vendor it.
		packages = slices.DeleteFunc(packages, func(pkg string) bool { return pkg == harnessPackage })
	}
	needs, err := requirementsOf(packages)
	if err != nil {
		return "", err
	}
	if p.module.file == nil {
		return p.writeModule(needs, Missing)
	}
	lacked := needs.lackedBy(p.module.file)
	// A go.mod that is still as fencegen wrote it holds nothing of the user's, so it can be replaced.
	isOurs := p.module.dir == p.Dir && p.module.digest == written
	switch {
	case len(lacked) > 0 && isOurs:
		return p.writeModule(needs, Outdated)
	case len(lacked) > 0:
		p.GoGet = p.module.goGet(lacked)
	case p.Config.ImportsRuntime:
		p.GoGet, err = p.module.commandToVendor(packages)
	}
	return written, err
}

// writeModule plans go.mod and go.sum, and returns the digest of go.mod.
func (p *Plan) writeModule(needs requirements, drift Drift) (string, error) {
	sums, err := readEntry(p.Dir, "go.sum")
	if err != nil {
		return "", err
	}
	goMod := needs.goMod(p.module.importPath)
	p.Changes = append(p.Changes,
		Change{Path: "go.sum", Drift: drift, content: needs.goSum(sums)},
		Change{Path: "go.mod", Drift: drift, content: goMod})
	return digest(goMod), nil
}
