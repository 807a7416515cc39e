package generator

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl"
)

// HiddenDir is the output folder of a policy that lies in someone's project. It is beside the policy. It is a
// module of its own and ignores itself in git, so the project's go.mod, "go test ./..." and "git add ." never meet it.
const HiddenDir = ".fencegen"

const (
	ignoreFile = ".gitignore"
	ignoreAll  = "# \"fencegen build\" makes all of this again from the policy.\n*\n"
)

// UsesHiddenDir reports whether the output belongs in [HiddenDir], which it does if a root protects that name.
// So the choice travels with the policy, and cannot be made without the protection.
func UsesHiddenDir(config *dsl.Config) bool {
	for _, build := range config.Builds {
		for _, root := range build.Policy.Roots {
			if slices.Contains(root.Protect, HiddenDir+"/") {
				return true
			}
		}
	}
	return false
}

// NewHiddenPlan is [NewPlan] for the [HiddenDir] in a policy's folder.
func NewHiddenPlan(config *dsl.Config, policyDir string) (*Plan, error) {
	if len(config.Handlers) > 0 || config.ImportsRuntime {
		return nil, fmt.Errorf("%s is a module of its own that git ignores, so it suits neither tools in Go nor an imported runtime: "+
			"choose a folder outside the server's roots with --out", HiddenDir)
	}
	plan, err := newPlanIn(config, filepath.Join(policyDir, HiddenDir), ownModule)
	if err != nil {
		return nil, err
	}
	ignored, err := readEntry(plan.Dir, ignoreFile)
	if err != nil {
		return nil, err
	}
	if ignored == nil {
		plan.Changes = slices.Insert(plan.Changes, 0, Change{Path: ignoreFile, Drift: Missing, content: []byte(ignoreAll)})
	}
	return plan, nil
}

// ownModule is findModule for a folder that joins no module above it.
func ownModule(out, server string) (enclosing, error) {
	if isFile(filepath.Join(out, "go.mod")) {
		return findModule(out, server)
	}
	return enclosing{dir: out, importPath: "mcp.local/" + importable(server)}, nil
}
