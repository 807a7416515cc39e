package generator

import (
	"fmt"
	"go/constant"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/fencegen/fencegen/templates/fenceversion"
)

// This file holds what runtime = "import" asks of the user's module.
//
// A policy must never run on the runtime of another version, which could give it another meaning.
// So the generator refuses a module that has another version of fencegen. And for a module that
// changes its version later, generated code names a constant that only this version declares.

// versionPackage declares the version of fencegen's module, and that constant.
const versionPackage = fencegenModule + "/templates/fenceversion"

// versionConstant returns the name of the constant that only one version declares.
func versionConstant(version string) string {
	return "RegenerateUnlessVersion" + strings.ReplaceAll(version, ".", "_")
}

const addToolAdvice = `With a clone of fencegen at ../fencegen, run this in the module:
  go mod edit -tool ` + fencegenModule + `/cmd/fencegen -require ` + fencegenModule + `@v0.0.0 -replace ` + fencegenModule + `=../fencegen && go mod tidy
Or remove the attribute, and the runtime is copied`

// checkProvidesRuntime returns an error unless code in the module can import the runtime of this very version.
func (m enclosing) checkProvidesRuntime() error {
	const needs = `runtime = "import" needs a module that has fencegen as a tool`
	if m.file == nil {
		return fmt.Errorf("%s, and %s is in no module. Make one with \"go mod init\".\n%s", needs, m.dir, addToolAdvice)
	}
	goMod := filepath.Join(m.dir, "go.mod")
	if m.file.Module.Mod.Path != fencegenModule && requiredVersion(m.file, fencegenModule) == "" {
		return fmt.Errorf("%s, and %s does not require it.\n%s", needs, goMod, addToolAdvice)
	}
	version, err := m.fencegenVersion()
	if err != nil {
		return fmt.Errorf("%s, and Go cannot load fencegen's version from it: %w\nIf the module's fencegen is older than this one (%s), upgrade it. Then, in %s, run:\n  %s",
			needs, err, fenceversion.Version, m.dir, m.tidyCommand())
	}
	if version != fenceversion.Version {
		return fmt.Errorf("this is fencegen %s, but %s gives the runtime of fencegen %s, and runtime = \"import\" needs the two to be the same: run \"go tool fencegen\" in place of \"fencegen\", or change the module's version",
			fenceversion.Version, goMod, version)
	}
	return nil
}

// fencegenVersion asks Go which fencegen the module gets. The version in go.mod does
// not say, since a replace line, a workspace or a vendor folder can each give another.
func (m enclosing) fencegenVersion() (string, error) {
	// The output folder may not exist yet, so Go runs at the top of the module.
	config := packages.Config{Dir: m.dir, Env: m.goEnv(m.dir), Mode: packages.NeedTypes}
	loaded, err := packages.Load(&config, versionPackage)
	if err != nil {
		return "", err
	}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return "", pkg.Errors[0]
		}
		if version, ok := pkg.Types.Scope().Lookup("Version").(*types.Const); ok {
			return constant.StringVal(version.Val()), nil
		}
	}
	return "", fmt.Errorf("%s declares no Version", versionPackage)
}

// commandToVendor returns the command that vendors these packages of the imported runtime.
// It returns "" if they are there already, or the module does not vendor.
// Go vendors only the packages that are imported, so a new kind of tool can need one more.
func (m enclosing) commandToVendor(runtime []string) (string, error) {
	top := m.vendoringDir()
	if top == "" {
		return "", nil
	}
	list, err := os.ReadFile(filepath.Join(top, vendorList))
	if err != nil {
		return "", err
	}
	vendored := strings.Fields(string(list))
	for _, pkg := range runtime {
		if !slices.Contains(vendored, runtimeHome+"/"+pkg) {
			return m.tidyCommand(), nil
		}
	}
	return "", nil
}
