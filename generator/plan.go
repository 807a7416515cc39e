package generator

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Drift is how a file on the disk differs from what the policy gives.
type Drift string

// The kinds of drift.
const (
	// Missing files are to be created.
	Missing Drift = "missing"
	// Outdated files are as they were generated, from another policy or by another generator.
	Outdated Drift = "outdated"
	// Edited files were generated, and changed since.
	Edited Drift = "edited"
	// Stale files were generated, and no longer are.
	Stale Drift = "stale"
	// Foreign files are in the way of generated ones, and are not marked as generated.
	Foreign Drift = "foreign"
)

// Change is one file that is to be written or removed.
type Change struct {
	Path  string
	Drift Drift
	// Scaffold marks a file that is written once, and is the user's from then on.
	Scaffold bool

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
	p := &Plan{Config: config}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if p.Dir, _, err = confine.RealPath(absolute); err != nil {
		return nil, err
	}
	if info, err := os.Stat(p.Dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file, and the output needs a folder", dir)
	}
	before, err := readManifest(p.Dir, config.Server)
	if err != nil {
		return nil, err
	}
	if p.module, err = findModule(p.Dir, config.Server); err != nil {
		return nil, err
	}
	files, err := render(config, p.module.importPath)
	if err != nil {
		return nil, err
	}
	after := manifest{Format: manifestFormat, Generator: Version, Server: config.Server, Module: before.Module, Files: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		after.Files[name] = digest(files[name])
		if err := p.compare(name, files[name], before.Files[name]); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(p.findStale(before, files), p.planScaffolds(), p.planModule(files, &after)); err != nil {
		return nil, err
	}
	// The manifest comes last, so that a run that is cut short still knows its stale files next time.
	if encoded := after.encode(); before.Format == 0 {
		p.Changes = append(p.Changes, Change{Path: manifestFile, Drift: Missing, content: encoded})
	} else if !bytes.Equal(encoded, before.encode()) {
		p.Changes = append(p.Changes, Change{Path: manifestFile, Drift: Outdated, content: encoded})
	}
	return p, nil
}

// read returns nil for a file that is not there, and no content for an entry that is no regular file.
func (p *Plan) read(name string) ([]byte, error) {
	info, err := os.Lstat(filepath.Join(p.Dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || !info.Mode().IsRegular():
		return []byte{}, err
	}
	return os.ReadFile(filepath.Join(p.Dir, name))
}

func (p *Plan) compare(name string, want []byte, recorded string) error {
	have, err := p.read(name)
	change := Change{Path: name, Drift: Edited, content: want}
	switch {
	case err != nil || bytes.Equal(toLF(have), want):
		return err
	case have == nil:
		change.Drift = Missing
	case !isGenerated(have):
		change.Drift = Foreign
	case digest(have) == recorded:
		change.Drift = Outdated
	}
	p.Changes = append(p.Changes, change)
	return nil
}

func (p *Plan) findStale(before manifest, files Files) error {
	for _, name := range slices.Sorted(maps.Keys(before.Files)) {
		if files[name] != nil {
			continue
		}
		have, err := p.read(name)
		if err != nil {
			return err
		}
		if isGenerated(have) {
			p.Changes = append(p.Changes, Change{Path: name, Drift: Stale})
		}
	}
	return nil
}

// planModule writes go.mod where there is none. One that is still as it was
// written holds nothing of the user's, so it may gain what a new tool needs.
func (p *Plan) planModule(files Files, after *manifest) error {
	needs, err := requirementsOf(files)
	if err != nil {
		return err
	}
	drift := Missing
	if p.module.file != nil {
		lacked := needs.lackedBy(p.module.file)
		if len(lacked) == 0 {
			return nil
		}
		if drift = Outdated; p.module.dir != p.Dir || p.module.digest != after.Module {
			p.GoGet = p.module.goGet(lacked)
			return nil
		}
	}
	sums, err := p.read("go.sum")
	if err != nil {
		return err
	}
	goMod := needs.goMod(p.module.importPath)
	after.Module = digest(goMod)
	p.Changes = append(p.Changes,
		Change{Path: "go.sum", Drift: drift, content: needs.goSum(sums)},
		Change{Path: "go.mod", Drift: drift, content: goMod})
	return nil
}

func (p *Plan) checkNoneForeign() error {
	var foreign []string
	for _, change := range p.Changes {
		if change.Drift == Foreign {
			foreign = append(foreign, change.Path)
		}
	}
	if len(foreign) == 0 {
		return nil
	}
	return fmt.Errorf("nothing was written, since these files in %s are in the way and not marked as generated by fencegen:\n  %s\nMove or delete them, or choose another folder with --out",
		p.Dir, strings.Join(foreign, "\n  "))
}
