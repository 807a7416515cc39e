//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// conformancePolicy serves the URIs and the prompts that the scenarios of the MCP conformance suite ask for.
const conformancePolicy = `
server "conformance" {}
root "files" { path = "files" }
http {}

resource "test" {
  root        = root.files
  glob        = "**"
  description = "The files that the scenarios read."
}

prompt "test_simple_prompt" {
  description = "Has no arguments."
  text        = "This is a simple prompt for testing."
}

prompt "test_prompt_with_arguments" {
  description = "Has two arguments."
  text        = "Prompt with arguments: arg1='${param.arg1}', arg2='${param.arg2}'"
  param "arg1" { type = string }
  param "arg2" { type = string }
}

prompt "test_prompt_with_embedded_resource" {
  description = "Attaches any resource."
  text        = "Please process the embedded resource above."
  attach      = [param.resourceUri]
  param "resourceUri" { type = string }
}

prompt "test_prompt_with_image" {
  description = "Attaches an image."
  text        = "Please analyze the image above."
  attach      = ["test:///static-binary"]
}
`

func conformanceFolder(t *testing.T) string {
	t.Helper()
	return folder(t,
		"files/static-text", "Static text.",
		"files/static-binary", pixel,
		"files/template/123/data", `{"id":"123"}`,
		"files/watched-resource", "Watched.",
		"files/example-resource", "An example.")
}

// recentNode returns the path of a Node that can run the Inspector and the conformance suite.
func recentNode(t *testing.T) string {
	t.Helper()
	const wanted = "Node 22 or later, named by FENCEGEN_TEST_NODE or else on the PATH"
	name := cmp.Or(os.Getenv("FENCEGEN_TEST_NODE"), "node")
	// Node reports its own path, which still holds in the folder in which a test runs it.
	printed, err := exec.Command(name, "--print", "process.version + ' ' + process.execPath").Output()
	if err != nil {
		lacking(t, fmt.Sprintf("%s: %v", wanted, err))
	}
	version, path, _ := strings.Cut(strings.TrimSpace(string(printed)), " ")
	var major int
	if _, err := fmt.Sscanf(version, "v%d", &major); err != nil || major < 22 {
		lacking(t, fmt.Sprintf("%s, but %s is %s", wanted, name, version))
	}
	return path
}

func TestTheConformanceSuitePassesForResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	node := recentNode(t)
	suite := filepath.Join(nodeFolder(t), "node_modules/.bin/conformance")
	s := spawnServiceIn(t, conformanceFolder(t), binary(t, conformancePolicy)).ready()
	for _, scenario := range []string{
		"resources-list", "resources-read-text", "resources-read-binary", "resources-templates-read",
		"resources-subscribe", "resources-unsubscribe",
		"prompts-list", "prompts-get-simple", "prompts-get-with-args", "prompts-get-embedded-resource", "prompts-get-with-image",
	} {
		t.Run(scenario, func(t *testing.T) {
			printed := run(t, t.TempDir(), node, suite, "server", "--url", s.url, "--scenario", scenario)
			expect(t, printed, "", "Passed: 1/1, 0 failed, 0 warnings")
		})
	}
}
