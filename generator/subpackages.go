package generator

// This file holds the packages that are generated below the user's handlers. They are
// packages of their own, so that their names cannot collide with any that the user declares.

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	settingsFile     = handlersFolder + "/settings/settings.gen.go"
	handlerstestFile = handlersFolder + "/handlerstest/handlerstest.gen.go"
	// harnessPackage is the package of the runtime that only handlerstest imports.
	harnessPackage = "handler/harness"
)

// leaveUsersFolders takes each of these packages out of the files if the user has something of its name.
func (p *Plan) leaveUsersFolders(files Files) error {
	for _, name := range []string{settingsFile, handlerstestFile} {
		if files[name] == nil {
			continue
		}
		isUsers, err := isUsersFolder(filepath.Join(p.Dir, path.Dir(name)), path.Base(name))
		if err != nil {
			return err
		}
		if isUsers {
			delete(files, name)
			p.leftOut = append(p.leftOut, name)
		}
	}
	return nil
}

// isUsersFolder reports whether dir is anything but missing, empty, or a folder that has the generated file already.
func isUsersFolder(dir, generated string) (bool, error) {
	info, err := os.Lstat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return true, nil
	}
	entries, err := os.ReadDir(dir)
	isGeneratedFile := func(entry fs.DirEntry) bool { return entry.Name() == generated }
	isVisible := func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }
	return slices.ContainsFunc(entries, isVisible) && !slices.ContainsFunc(entries, isGeneratedFile), err
}

// handlerstestData is what the template of package handlerstest is given.
type handlerstestData struct {
	*renderer
	Handlers   []goTool
	Builds     []testedBuild
	UsesTime   bool
	HasHistory bool
}

type testedBuild struct {
	Environment string
	// Rules are the statements that make the policy. The last is a return.
	Rules string
}

func (r *renderer) handlerstest(config *dsl.Config, lists toolLists) error {
	data := handlerstestData{renderer: r, Handlers: goTools(config.Handlers)}
	for _, build := range config.Builds {
		tested := policyOfGoTools(build.Policy)
		rules := policyStatements(tested, lists)
		data.Builds = append(data.Builds, testedBuild{Environment: build.Environment, Rules: rules})
		data.UsesTime = data.UsesTime || usesPackage(rules, "time")
		data.HasHistory = data.HasHistory || tested.UsesState()
	}
	source, err := executeGo("handlerstest.go.tmpl", data)
	r.add(Files{handlerstestFile: generatedGo(source)})
	return err
}

// policyOfGoTools returns the part of a policy that decides a call of a Go tool. It names what it keeps,
// so that no audit log, database or other tool, nor any block that is added later, is opened by a test.
func policyOfGoTools(p *policy.Policy) *policy.Policy {
	kept := &policy.Policy{
		Build:       p.Build,
		Server:      p.Server,
		DefaultMode: p.DefaultMode,
		Roots:       p.Roots,
		Modes:       p.Modes,
		Roles:       p.Roles,
		Secrets:     p.Secrets,
		Limits:      p.Limits,
		Variables:   p.Variables,
	}
	for _, tool := range p.Tools {
		if tool.Abilities().Kind == policy.KindHandler {
			kept.Tools = append(kept.Tools, tool)
		}
	}
	if p.HTTP != nil && p.HTTP.OIDC != nil {
		kept.HTTP = &policy.HTTP{OIDC: p.HTTP.OIDC}
	}
	return kept
}
