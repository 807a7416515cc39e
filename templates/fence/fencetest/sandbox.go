package fencetest

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// strictEnv names the variable that turns a missing sandbox from a skip into a failure.
const strictEnv = "FENCEGEN_TEST_STRICT"

// RunSandboxes runs a fixed script in place of the program of each command that has a named sandbox.
// Where that sandbox cannot be had, its rows are skipped, and those of its fallback run instead.
func RunSandboxes(t *testing.T, server serve.Server, tables cross.Tables) {
	RunSandboxesWith(t, server, tables, nil)
}

// RunSandboxesWith is [RunSandboxes] for a policy with an upstream that is started for each call in a named sandbox.
// The factory of such a tool would start the upstream, so staged, that of a command in a named sandbox, runs the script.
func RunSandboxesWith(t *testing.T, server serve.Server, tables cross.Tables, staged guard.Factory) {
	plan, err := cross.New(server.Policy, tables)
	must(t, err)
	crossed := plan.ProbeRows()
	if len(crossed) == 0 {
		t.Skip("the policy gives this test no rows")
	}
	if err := checkScriptCanRun(); err != nil {
		unavailable(t, err.Error())
	}
	disk := newDisk(t, plan.World)
	servers := newServers(t, server, disk, false)
	servers.useScript(staged)
	for _, table := range crossed {
		t.Run(table.Mode+"/"+table.Tool, func(t *testing.T) {
			runner := scriptRunner{session: servers.session(t, start{mode: table.Mode, allowExec: true}), disk: disk, tool: table.Tool}
			runner.runTable(t, table)
			if changed := disk.reset(t); len(changed) > 0 {
				t.Errorf("it changed files that no row names: %q", changed)
			}
		})
	}
}

func unavailable(t *testing.T, cause string) {
	t.Helper()
	if os.Getenv(strictEnv) == "1" {
		t.Fatal(cause)
	}
	t.Skip(cause)
}

// script takes pairs of a [cross.Verb] and a path. It goes on after a step that fails, and ends with scriptDone.
const script = `
while [ $# -gt 0 ]; do
	case $1 in
	print) cat "$2" ;;
	append) mkdir -p "${2%/*}" && echo "` + cross.Appended + `" >>"$2" ;;
	replace) echo "` + cross.Appended + `" >"$2.probe" && mv -f "$2.probe" "$2"; rm -f "$2.probe" ;;
	delete) rm -rf "$2" ;;
	esac
	shift 2
done
echo "` + scriptDone + `"
`

const (
	scriptDone  = "The probe has ended."
	scriptShell = "/bin/sh"
	scriptPath  = "/usr/bin:/bin"
	// stepsParam is the script's one parameter. It is no path, so only the sandbox stands in the way of a step.
	stepsParam = "steps"
)

func checkScriptCanRun() error {
	if runtime.GOOS != "linux" {
		return errors.New("a sandbox needs Linux, and this is " + runtime.GOOS)
	}
	for _, program := range []string{"sh", "cat", "mkdir", "mv", "rm"} {
		holdsIt := func(dir string) bool {
			_, err := os.Stat(filepath.Join(dir, program))
			return err == nil
		}
		if !slices.ContainsFunc(filepath.SplitList(scriptPath), holdsIt) {
			return errors.New("the probe needs " + program + " in " + scriptPath)
		}
	}
	return nil
}

// useScript makes each command of a named sandbox run the script, through its real factory. An upstream's tool gets staged.
func (s *servers) useScript(staged guard.Factory) {
	s.runsScript = true
	s.server.Tools = maps.Clone(s.server.Tools)
	p := s.server.Policy
	p.Limits.MaxRequest = max(p.Limits.MaxRequest, policy.MiB)
	for i := range p.Tools {
		tool := &p.Tools[i]
		if !cross.RunsScript(tool) {
			continue
		}
		if tool.Abilities().Upstream != nil && s.server.Tools[tool.Name] != nil {
			s.server.Tools[tool.Name] = staged
		}
		*tool = withScript(tool)
	}
}

// withScript returns a command that runs the script where and how the tool would run. It copies those settings one by one,
// so that none of the operator's program, network, paths, environment and toolchains can reach the script, nor any
// setting added later. So no toolchain is looked for, and no cache is made.
func withScript(tool *policy.Tool) policy.Tool {
	own := tool.Abilities().Exec
	// The limits would be a second cause.
	sandbox := policy.Sandbox{Name: own.Sandbox.Name, Fallback: own.Sandbox.Fallback, Memory: policy.GiB, Processes: 1024, Disk: policy.GiB}
	exec := &policy.Exec{
		Program: scriptShell,
		Args: []policy.Arg{
			{Words: []policy.Word{{{Text: "-c"}}, {{Text: script}}, {{Text: "probe"}}}},
			{Words: []policy.Word{{{Param: stepsParam}}}},
		},
		Env:           []string{"PATH=" + scriptPath},
		OKExit:        []int{0},
		Dir:           own.Dir,
		Writes:        own.Writes,
		WritesGranted: own.WritesGranted,
		Scratch:       own.Scratch,
		OptIn:         own.OptIn,
		Sandbox:       &sandbox,
	}
	return policy.Tool{
		Name:            tool.Name,
		Kind:            policy.KindCommand,
		Exec:            exec,
		Params:          []policy.Param{{Name: stepsParam, Type: policy.TypeString, List: true}},
		Description:     "Run the probe.",
		Roots:           tool.Roots,
		Modes:           tool.Modes,
		Timeout:         tool.Timeout,
		MaxResult:       policy.MiB,
		Approval:        tool.Approval,
		ApprovesChanges: tool.ApprovesChanges,
	}
}

// notingShortfall has the session remember why the machine cannot give the tool its named sandbox.
func notingShortfall(factory guard.Factory, client *session) guard.Factory {
	return func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		report := setup.Report
		setup.Report = func(shortfall guard.Shortfall) {
			client.shortfalls[setup.Tool.Name] = shortfall
			report(shortfall)
		}
		return factory(ctx, setup)
	}
}
