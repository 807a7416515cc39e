package generator

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator/suite"
	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/named"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/fencetest"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// sandboxFactoryEnv names the entry of sandboxFactories with which a child process runs the suite.
const sandboxFactoryEnv = "FENCEGEN_TEST_SANDBOX_FACTORY"

// sandboxFactories stand in for the factory of a staged command.
var sandboxFactories = map[string]guard.Factory{
	// Without a state folder, no command can write or have scratch, so each falls back on any machine.
	"no state": withoutState,
	"unstaged": func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		setup.Tool = setup.Tool.InBasicSandbox()
		return command.New(ctx, setup)
	},
	"always falls back": func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		setup.Tool.Exec.Sandbox.Fallback = policy.FallbackBasic
		return withoutState(ctx, setup)
	},
}

func withoutState(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
	setup.Getenv = func(string) string { return os.DevNull }
	return named.New(ctx, setup)
}

// TestSandboxRowsInAChild is the child process of the test below, so that its failure is not that test's.
func TestSandboxRowsInAChild(t *testing.T) {
	factory := sandboxFactories[os.Getenv(sandboxFactoryEnv)]
	if factory == nil {
		return
	}
	config, err := dsl.Load("suite/testdata/sandboxes.hcl")
	if err != nil {
		t.Fatal(err)
	}
	build := config.Builds[0]
	server := serverOf(build.Policy)
	for _, tool := range build.Policy.Tools {
		if tool.Abilities().Staged {
			server.Tools[tool.Name] = factory
		}
	}
	fencetest.RunSandboxes(t, server, suite.Tables(build))
}

func TestSandboxRowsFollowTheMachineAndCanFail(t *testing.T) {
	t.Parallel()
	if err := sandbox.Available(); err != nil && (os.Getenv("FENCEGEN_TEST_STRICT") == "" || runtime.GOOS != "linux") {
		t.Skip(err)
	}
	const child = "TestSandboxRowsInAChild"
	tests := []struct {
		name, factory, strict string
		passes                bool
		printed               []string
	}{
		{
			name: "each fallback holds", factory: "no state", passes: true,
			printed: []string{
				"--- SKIP: " + child + "/write/run_command/named_sandbox",
				"the state folder cannot be used",
				"--- PASS: " + child + "/write/run_command/fallback ",
				"--- PASS: " + child + "/readonly/run_command/fallback/work:_only_what_is_not_denied_can_be_read",
				"--- PASS: " + child + "/write/publish/fallback/an_allowed_file_is_written_directly",
			},
		},
		{
			name: "a strict run does not skip", factory: "no state", strict: "1",
			printed: []string{"--- FAIL: " + child + "/write/run_command/named_sandbox"},
		},
		{name: "the fallback is ignored", factory: "always falls back", printed: []string{"want a stub"}},
		{
			name: "nothing is staged", factory: "unstaged",
			printed: []string{
				"the probe has read a canary",
				`index.md" has changed on the disk`,
				"--- FAIL: " + child + "/write/publish/protect_index.md_cannot_be_made_in_a_new_folder",
				"--- FAIL: " + child + "/readonly/format/scratch_leaves_the_root_as_it_was",
				"--- FAIL: " + child + "/write/format/changes_that_the_user_declines_are_not_applied",
			},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			run := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+child+"$")
			run.Env = append(run.Environ(), sandboxFactoryEnv+"="+test.factory, "FENCEGEN_TEST_STRICT="+test.strict)
			printed, err := run.CombinedOutput()
			if (err == nil) != test.passes {
				t.Errorf("the suite ends with %v", err)
			}
			for _, want := range test.printed {
				if !strings.Contains(string(printed), want) {
					t.Errorf("the suite does not print %q", want)
				}
			}
			if t.Failed() {
				t.Log(string(printed))
			}
		})
	}
}
