//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// everyBuiltin is a policy with all built-ins, so that a new one cannot miss these tests.
func everyBuiltin() string {
	text := `
server "every-builtin" { default_mode = mode.write }
root "work" {
  path    = "work"
  protect = [".git/"]
  history {}
}
root "memories" {
  path    = "memories"
  mount   = "/memories"
  create  = true
  protect = [".git/"]
}
mode "readonly" {}
mode "write" {
  write = [root.work, root.memories]
  exec  = "opt_in"
}
tool "memory" { roots = [root.memories] }
tool "approved_write" {
  builtin  = "write_file"
  approval = true
}
`
	for _, builtin := range policy.Builtins() {
		if builtin.Name != policy.MemoryBuiltin {
			text += fmt.Sprintf("tool %q {}\n", builtin.Name)
		}
	}
	return text
}

type typescriptCall struct {
	Name      string            `json:"name"`
	Arguments json.RawMessage   `json:"arguments"`
	Answer    *mcp.ElicitResult `json:"answer,omitempty"`
	Slow      bool              `json:"slow"`
}

type typescriptSession struct {
	Tools []struct {
		Name        string
		InputSchema clientSchema
		Annotations map[string]bool
	}
	Calls []struct {
		Result    *mcp.CallToolResult
		Questions []string
	}
}

// runTypeScript makes the calls through testdata/node/client.js, on a server that starts in dir.
func runTypeScript(t *testing.T, dir string, calls []typescriptCall, env ...string) (session typescriptSession) {
	t.Helper()
	command := launch{argv: []string{"node", filepath.Join(nodeFolder(t), "client.js"), binary(t, everyBuiltin())}, dir: dir, env: env}.command()
	input, err := json.Marshal(calls)
	must(t, err)
	var stderr output
	command.Stdin = bytes.NewReader(input)
	command.Stderr = &stderr
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	must(t, json.Unmarshal(printed, &session))
	return session
}

// builtinCalls run in order. Each reply, as JSON, holds the part. EARLIER stands for the id of a change that an earlier server made.
var builtinCalls = []struct{ tool, arguments, part string }{
	{"write_file", `{"path":"d/a.txt","content":"one\n"}`, "Successfully wrote to d/a.txt"},
	{"append_file", `{"path":"d/a.txt","content":"two\n"}`, "Successfully appended"},
	{"edit_file", `{"path":"d/a.txt","edits":[{"oldText":"two","newText":"zwölf 😀","replaceAll":true}]}`, `-two\n+zwölf 😀`},
	{"read_text_file", `{"path":"d/a.txt","tail":1}`, `"text":"zwölf 😀"`},
	{"read_file", `{"path":"empty"}`, `"text":""`},
	{"read_multiple_files", `{"paths":["d/a.txt","empty"]}`, `d/a.txt:\none`},
	{"read_media_file", `{"path":"p.png"}`, `"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="`},
	{"read_media_file", `{"path":"s.mp3"}`, `"type":"audio","mimeType":"audio/mpeg","data":"SUQz"`},
	{"read_media_file", `{"path":"b.bin"}`, `"blob":"AAEC"`},
	{"read_media_file", `{"path":"empty"}`, `"type":"resource"`},
	{"create_directory", `{"path":"e"}`, "Successfully created"},
	{"copy_file", `{"source":"d/a.txt","destination":"e/b.txt"}`, "Successfully copied"},
	{"move_file", `{"source":"e/b.txt","destination":"e/c.txt"}`, "Successfully moved"},
	{"list_directory", `{"path":"e"}`, `"[FILE] c.txt"`},
	{"list_directory_with_sizes", `{"path":"e","sortBy":"size"}`, "Combined size: 16 B"},
	{"directory_tree", `{"path":".","excludePatterns":["d"],"depth":2}`, `\"name\": \"c.txt\"`},
	{"inspect_workspace", `{}`, `dir  e\nfile e/c.txt`},
	{"search_files", `{"path":".","pattern":"**/c.*"}`, "/work/e/c.txt"},
	{"search_text", `{"path":".","pattern":"ZWÖLF","ignoreCase":true,"context":1}`, `d/a.txt-1-one\nd/a.txt:2:zwölf`},
	{"get_file_info", `{"path":"e/c.txt"}`, "size: 16"},
	{"list_allowed_directories", `{}`, `/work"`},
	{"delete_file", `{"path":"e","recursive":true}`, "Successfully deleted"},
	{"list_changes", `{}`, "delete_file"},
	{"undo_change", `{"id":"EARLIER"}`, "Successfully undid"},
	{"run_command", `{"command":"cat d/a.txt"}`, "zwölf"},
	{"git_status", `{}`, `Untracked files:`},
	{"git_add", `{"files":["d"]}`, "Files staged successfully"},
	{"git_reset", `{}`, "All staged changes reset"},
	{"git_add", `{"repo_path":"d","files":["a.txt"]}`, "Files staged successfully"},
	{"git_diff_staged", `{"context_lines":0}`, "+zwölf 😀"},
	{"git_commit", `{"message":"Zwölf"}`, "Changes committed successfully"},
	{"git_create_branch", `{"branch_name":"next","base_branch":"HEAD"}`, "Created branch"},
	{"git_checkout", `{"branch_name":"next"}`, "Switched to branch"},
	{"git_branch", `{"branch_type":"all"}`, "* next"},
	{"git_log", `{"max_count":1}`, "Message: Zwölf"},
	{"git_show", `{"revision":"HEAD"}`, "+one"},
	{"append_file", `{"path":"d/a.txt","content":"three\n"}`, "Successfully appended"},
	{"git_diff_unstaged", `{}`, "+three"},
	{"git_diff", `{"target":"next"}`, "+three"},
	{"memory", `{"command":"create","path":"/memories/n.md","file_text":"a\n"}`, "File created successfully"},
	{"memory", `{"command":"insert","path":"/memories/n.md","insert_line":1,"insert_text":"b"}`, "has been edited"},
	{"memory", `{"command":"str_replace","path":"/memories/n.md","old_str":"b","new_str":"c"}`, "has been edited"},
	{"memory", `{"command":"rename","old_path":"/memories/n.md","new_path":"/memories/m.md"}`, "Successfully renamed"},
	{"memory", `{"command":"view","path":"/memories/m.md","view_range":[2,-1]}`, `numbers:\n     2\tc"`},
	{"memory", `{"command":"delete","path":"/memories/m.md"}`, "Successfully deleted"},
}

func TestTypeScriptClientCallsEveryBuiltin(t *testing.T) {
	t.Parallel()
	dir := folder(t, "work/empty", "", "work/p.png", "\x89PNG\r\n\x1a\n", "work/s.mp3", "ID3", "work/b.bin", "\x00\x01\x02")
	run(t, dir, "sh", "-ec", "git init -q work; cd work; git config user.name Ann; git config user.email ann@example.com; git config commit.gpgSign false")
	earlier := launch{argv: []string{binary(t, everyBuiltin())}, dir: dir}.start(t)
	expect(t, earlier.call("write_file", `{"path":"earlier","content":""}`), "Successfully")
	id, _, _ := strings.Cut(earlier.call("list_changes", `{}`), " ")
	var calls []typescriptCall
	for _, call := range builtinCalls {
		arguments := strings.Replace(call.arguments, "EARLIER", id, 1)
		calls = append(calls, typescriptCall{Name: call.tool, Arguments: json.RawMessage(arguments)})
	}
	for _, builtin := range policy.Builtins() {
		if !slices.ContainsFunc(calls, func(call typescriptCall) bool { return call.Name == builtin.Name }) {
			t.Errorf("%s is never called", builtin.Name)
		}
	}
	session := runTypeScript(t, dir, calls, "MCP_ALLOW_EXEC=1")
	for i, call := range builtinCalls {
		reply, err := json.Marshal(session.Calls[i].Result.Content)
		must(t, err)
		if session.Calls[i].Result.IsError || !strings.Contains(string(reply), call.part) {
			t.Errorf("%s %s: got %s, want %s in it", call.tool, call.arguments, reply, call.part)
		}
	}
}

// clientSchema is a JSON Schema, by keyword.
type clientSchema map[string]json.RawMessage

// check holds a schema to what every known client takes.
func (s clientSchema) check(t *testing.T, where string) {
	t.Helper()
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "$schema", "$ref"} {
		if s[keyword] != nil {
			t.Errorf("%s has %s", where, keyword)
		}
	}
	var kind string
	if err := json.Unmarshal(s["type"], &kind); err != nil {
		t.Errorf("%s has not one type, but %q", where, s["type"])
	}
	switch kind {
	case "array":
		var items clientSchema
		if err := json.Unmarshal(s["items"], &items); err != nil {
			t.Errorf("%s has no items", where)
		}
		items.check(t, where+"[]")
	case "object":
		var properties map[string]clientSchema
		if err := json.Unmarshal(s["properties"], &properties); err != nil || properties == nil {
			t.Errorf("%s has no properties", where)
		}
		for name, property := range properties {
			property.check(t, where+"."+name)
		}
	}
}

func TestTypeScriptClientListsToolsThatMeetClientRules(t *testing.T) {
	t.Parallel()
	// Clients put the server's name before the tool's, and allow about 60 characters for both.
	name := regexp.MustCompile(`^[\w-]{1,30}$`)
	for _, mode := range []string{"readonly", "write"} {
		tools := runTypeScript(t, folder(t, "work/a", ""), []typescriptCall{}, "MCP_MODE="+mode).Tools
		if want := len(policy.Builtins()) + 1; len(tools) != want {
			t.Errorf("%s lists %d tools, want %d", mode, len(tools), want)
		}
		for _, tool := range tools {
			if !name.MatchString(tool.Name) || string(tool.InputSchema["type"]) != `"object"` || len(tool.Annotations) != 4 {
				t.Errorf("%s: type %s, hints %v", tool.Name, tool.InputSchema["type"], tool.Annotations)
			}
			tool.InputSchema.check(t, tool.Name)
		}
	}
}

func TestTypeScriptClientIsAskedForApproval(t *testing.T) {
	t.Parallel()
	write := func(name string, answer *mcp.ElicitResult) typescriptCall {
		return typescriptCall{Name: "approved_write", Arguments: json.RawMessage(`{"path":"` + name + `","content":"the text"}`), Answer: answer}
	}
	dir := folder(t, "work/a", "")
	session := runTypeScript(t, dir, []typescriptCall{
		write("yes", &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}),
		write("unticked", &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": false}}),
		write("declined", &mcp.ElicitResult{Action: "decline"}),
		write("dismissed", &mcp.ElicitResult{Action: "cancel"}),
	})
	for i, name := range []string{"yes", "unticked", "declined", "dismissed"} {
		call := session.Calls[i]
		if len(call.Questions) != 1 {
			t.Fatalf("%s: asked %q", name, call.Questions)
		}
		expect(t, call.Questions[0], "Allow approved_write?", dir+"/work/"+name, `"the text"`)
		if name != "yes" {
			expect(t, textOf(call.Result), "Refused (approval)", "did not approve")
		}
	}
	unasked := runTypeScript(t, dir, []typescriptCall{write("unasked", nil)})
	expect(t, textOf(unasked.Calls[0].Result), "Refused (approval)", "cannot ask")
	if entries, _ := os.ReadDir(dir + "/work"); len(entries) != 2 || contentOf(t, dir, "work/yes") != "the text" {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestTypeScriptClientWaitsForASlowApproval(t *testing.T) {
	t.Parallel()
	session := runTypeScript(t, folder(t, "work/a", ""), []typescriptCall{{
		Name:      "approved_write",
		Arguments: json.RawMessage(`{"path":"a","content":"the text"}`),
		Answer:    &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}},
		Slow:      true,
	}})
	expect(t, textOf(session.Calls[0].Result), "Successfully")
}
