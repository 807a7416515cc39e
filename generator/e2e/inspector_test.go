//go:build linux

package e2e

import (
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheInspectorListsAndReadsResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	node := recentNode(t)
	inspector := filepath.Join(nodeFolder(t), "node_modules/.bin/mcp-inspector")
	program := binary(t, conformancePolicy)
	dir := conformanceFolder(t)
	targets := map[string]string{"stdio": program, "http": spawnServiceIn(t, dir, program).ready().url}
	requests := []struct{ flags, want string }{
		{flags: "resources/list", want: `"uri":"test:///template/123/data"`},
		{flags: "resources/templates/list", want: `"uriTemplate":"test:///{+path}"`},
		{flags: "resources/read --uri test:///static-text", want: `"text":"Static text."`},
		{flags: "resources/read --uri test:///static-binary", want: `"blob":"` + base64.StdEncoding.EncodeToString([]byte(pixel))},
		{flags: "prompts/list", want: `"name":"test_prompt_with_image"`},
		{flags: "prompts/get --prompt-name test_prompt_with_embedded_resource --prompt-args resourceUri=test:///example-resource", want: `"text":"An example."`},
	}
	for transport, target := range targets {
		for _, era := range []string{"legacy", "modern"} {
			t.Run(transport+"/"+era, func(t *testing.T) {
				for _, request := range requests {
					start := []string{node, inspector, "--cli", target, "--protocol-era", era, "--format", "json", "--method"}
					printed, err := launch{argv: slices.Concat(start, strings.Fields(request.flags)), dir: dir}.command().CombinedOutput()
					if err != nil {
						t.Fatalf("%s: %v\n%s", request.flags, err, printed)
					}
					expect(t, string(printed), "", request.want)
					// Only a modern result names its server. The Inspector joins the pages of a list, and prints only their items.
					if !strings.HasSuffix(request.flags, "/list") {
						isModern := strings.Contains(string(printed), "io.modelcontextprotocol/serverInfo")
						expectSame(t, "whether the result is modern", isModern, era == "modern")
					}
				}
			})
		}
	}
}
