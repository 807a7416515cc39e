//go:build linux

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

// The test binary is also the mock upstream, when a server starts it with mockArgv.
func init() { upstreamtest.MainIfChild() }

// mockArgv returns, as an HCL list, the command that starts the mock upstream with the flags.
func mockArgv(flags ...string) string {
	var words []string
	for _, word := range upstreamtest.Argv(flags...) {
		words = append(words, strconv.Quote(word))
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// nodeModules returns the folder of the servers from npm.
func nodeModules(t testing.TB) string {
	t.Helper()
	modules := filepath.Join(nodeFolder(t), "node_modules")
	for _, name := range []string{"server-filesystem", "server-memory", "server-everything"} {
		if _, err := os.Stat(filepath.Join(modules, "@modelcontextprotocol", name)); err != nil {
			lacking(t, name+": npm install --no-package-lock --prefix generator/e2e/testdata/node")
		}
	}
	return modules
}

var lockedBinaries sync.Map

// lockedBinary locks a policy and compiles its first build, once for all tests.
func lockedBinary(t testing.TB, policy string) string {
	t.Helper()
	once, _ := lockedBinaries.LoadOrStore(policy, sync.OnceValues(func() (string, error) {
		dir, _, err := lockPolicy(policy)
		if err != nil {
			return "", err
		}
		return compileLocked(dir)
	}))
	path, err := once.(func() (string, error))()
	must(t, err)
	return path
}

// lockPolicy writes a policy into a new folder, and runs "fencegen lock" there with the variables.
func lockPolicy(policy string, env ...string) (dir, printed string, err error) {
	cli, err := installedCLI()
	if err != nil {
		return "", "", err
	}
	home, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", "", err
	}
	// The policy has a folder of its own, so that a root such as "~/work" is not among the generated files.
	dir = filepath.Join(home, "server")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "policy.hcl"), []byte(policy), 0o644); err != nil {
		return "", "", err
	}
	command := launch{argv: []string{filepath.Join(cli, "fencegen"), "lock"}, dir: home, env: env}.command()
	command.Dir = dir
	said, err := command.CombinedOutput()
	if err != nil {
		return "", "", fmt.Errorf("fencegen lock: %w\n%s", err, said)
	}
	return dir, string(said), nil
}

// compileLocked generates and compiles the first build of the policy in a folder of lockPolicy.
func compileLocked(dir string) (string, error) {
	sources, err := dsl.ReadSources(dir)
	if err != nil {
		return "", err
	}
	config, err := dsl.Parse(sources)
	if err != nil {
		return "", err
	}
	plan, err := generator.NewPlan(config, dir)
	if err != nil {
		return "", err
	}
	if err := plan.Apply(); err != nil {
		return "", err
	}
	return plan.Compile(context.Background(), config.Builds[0])
}
