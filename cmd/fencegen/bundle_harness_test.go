//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpbLibrary returns the folder of the official library, @anthropic-ai/mcpb.
func mcpbLibrary(t *testing.T) string {
	t.Helper()
	folder, err := filepath.Abs("../../generator/e2e/testdata/node/node_modules/@anthropic-ai/mcpb")
	mustSucceed(t, err)
	_, libraryErr := os.Stat(folder)
	_, nodeErr := exec.LookPath("node")
	if err := errors.Join(libraryErr, nodeErr); err != nil {
		const advice = "needs Node, and: npm install --no-package-lock --prefix generator/e2e/testdata/node"
		if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
			t.Fatal(advice, err)
		}
		t.Skip(advice, err)
	}
	return folder
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outputIn runs a program in a folder, and returns its stdout.
func outputIn(t *testing.T, folder string, argv ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Dir = folder
	var stderr strings.Builder
	command.Stderr = &stderr
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", argv, err, printed, &stderr)
	}
	return string(printed)
}

// folderWith makes a folder that holds one file.
func folderWith(t *testing.T, folder, file, content string) string {
	t.Helper()
	mustSucceed(t, os.MkdirAll(folder, 0o755))
	mustSucceed(t, os.WriteFile(filepath.Join(folder, file), []byte(content), 0o644))
	return folder
}

func examplePolicy(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../examples", name, "policy.hcl"))
	mustSucceed(t, err)
	return string(text)
}

// bundleIn returns the path of the only bundle in an output folder.
func bundleIn(t *testing.T, folder string) string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(folder, "bin", "*.mcpb"))
	if err != nil || len(found) != 1 {
		t.Fatalf("want one bundle, got %q: %v", found, err)
	}
	return found[0]
}

// desktop plays the host of one installed bundle.
type desktop struct {
	library string
	// folder holds the unpacked bundle.
	folder string
	// home is the user's home folder, and the server's working folder.
	home string
}

// installPolicy bundles a policy with the given variables set, and installs the bundle.
func installPolicy(t *testing.T, policy string, variables ...string) desktop {
	t.Helper()
	library := mcpbLibrary(t)
	project := folderWith(t, t.TempDir(), "policy.hcl", policy)
	outputIn(t, project, slices.Concat([]string{"env"}, variables, []string{"fencegen", "bundle"})...)
	return installFile(t, library, bundleIn(t, project))
}

// installFile has the official tool unpack a bundle and validate its manifest.
func installFile(t *testing.T, library, file string) desktop {
	t.Helper()
	d := desktop{library: library, folder: filepath.Join(t.TempDir(), "Claude Extensions"), home: t.TempDir()}
	tool := filepath.Join(library, "dist", "cli", "cli.js")
	outputIn(t, ".", "node", tool, "unpack", file, d.folder)
	outputIn(t, ".", "node", tool, "validate", filepath.Join(d.folder, "manifest.json"))
	return d
}

// hostSettings are what the user has saved. Each is a string, a number or a list, as in the host's JSON.
type hostSettings map[string]any

type hostLaunch struct {
	Command string
	Args    []string
	Env     map[string]string
}

// resolve returns how the official library would start the server, or nil if it would not.
func (d desktop) resolve(t *testing.T, settings hostSettings) *hostLaunch {
	t.Helper()
	saved, err := json.Marshal(settings)
	mustSucceed(t, err)
	printed := outputIn(t, ".", "node", "testdata/bundle_host.mjs", d.library, d.folder, string(saved))
	if strings.Contains(printed, "${") {
		t.Errorf("a reference was left in %s", printed)
	}
	var launch *hostLaunch
	mustSucceed(t, json.Unmarshal([]byte(printed), &launch))
	return launch
}

// start connects to the server, which gets only the manifest's variables and those that a host always passes.
func (d desktop) start(t *testing.T, settings hostSettings) bundleSession {
	t.Helper()
	launch := d.resolve(t, settings)
	if launch == nil {
		t.Fatalf("the host would not start the server with %v", settings)
	}
	command := exec.Command(launch.Command, launch.Args...)
	command.Dir = d.home
	command.Stderr = t.Output()
	command.Env = []string{"HOME=" + d.home, "PATH=" + os.Getenv("PATH")}
	for name, value := range launch.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "desktop"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	mustSucceed(t, err)
	t.Cleanup(func() { session.Close() })
	return bundleSession{session}
}

type bundleSession struct{ *mcp.ClientSession }

type toolArguments map[string]string

// expect calls a tool, and checks how its reply starts.
func (s bundleSession) expect(t *testing.T, tool string, arguments toolArguments, start string) {
	t.Helper()
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	mustSucceed(t, err)
	if reply := result.Content[0].(*mcp.TextContent).Text; !strings.HasPrefix(reply, start) {
		t.Errorf("%s %v: got %q, want it to start with %q", tool, arguments, reply, start)
	}
}
