//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestRepoAssistantBuilds(t *testing.T) {
	policy := contentOf(t, "testdata/repo-assistant.hcl")
	for name, files := range map[string][]string{"alone": nil, "inside a module": {"go.mod", bareModule}} {
		t.Run(name, func(t *testing.T) {
			top := folder(t, append(files, "mcp/policy.hcl", policy)...)
			if files != nil {
				followAdvice(t, typed(t, top, "fencegen generate mcp"))
			}
			typed(t, top, "fencegen build mcp")
			dev := top + "/mcp/bin/repo-assistant-dev"
			prod := top + "/mcp/bin/repo-assistant-prod"

			printed, err := typeLine(t, top, "MCP_MODE=write "+prod)
			if err == nil || !strings.Contains(printed, `has no mode "write"`) {
				t.Errorf("prod, with MCP_MODE=write: %v: %s", err, printed)
			}
			devSymbols := run(t, top, "go", "tool", "nm", dev)
			prodSymbols := run(t, top, "go", "tool", "nm", prod)
			for symbol, inProd := range map[string]bool{"files.ReadText": true, "files.Edit": false, "files.Delete": false} {
				if line := "/fence/" + symbol + "\n"; !strings.Contains(devSymbols, line) || strings.Contains(prodSymbols, line) != inProd {
					t.Errorf("%s must be in dev, and in prod only if it reads", symbol)
				}
			}

			s := launch{argv: []string{dev}, dir: folder(t, "a.txt", "one"), env: []string{"MCP_MODE=write"}}.start(t)
			expect(t, s.call("edit_file", `{"path": "a.txt", "edits": [{"oldText": "one", "newText": "two"}]}`), "", "+two")
			expect(t, s.call("word_count", `{"file": "a.txt"}`), "Error: word_count is not implemented yet")
		})
	}
}

func TestServerRepoExample(t *testing.T) {
	repo := copyServerRepo(t, folder(t))
	typedQuietly(t, repo, "go generate ./... && fencegen generate mcp --check && fencegen vet mcp && fencegen lint mcp && CGO_ENABLED=0 go vet -trimpath ./...")
	expect(t, typed(t, repo, "CGO_ENABLED=0 go test -trimpath -v ./mcp/handlers"), "", "--- PASS: TestCheckStyleFindsWords")
	typed(t, repo, "fencegen build mcp --env dev")
	s := expectStyleServer(t, repo)
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "check_style", Arguments: json.RawMessage(`{"file": "a.md"}`)})
	must(t, err)
	structured, err := json.Marshal(result.StructuredContent)
	must(t, err)
	expect(t, string(structured), `{"findings":[{"better":"use","line":2,"word":"utilize"}]}`)

	listed, err := s.ListTools(t.Context(), nil)
	must(t, err)
	schema, err := json.Marshal(listed.Tools[0].OutputSchema)
	must(t, err)
	expect(t, listed.Tools[0].Name+string(schema), "check_style{", `"findings":{`, `"line":{"type":"integer"}`, `"required":["findings"]`)
}

// TestHandlersGuide follows docs/handlers.md: it writes each block that a line
// names as a file, and runs each block of commands, up to the reference.
func TestHandlersGuide(t *testing.T) {
	guide, _, _ := strings.Cut(contentOf(t, "../../docs/handlers.md"), "\n## Arguments")
	repo := folder(t, "go.mod", bareModule, "README.md", "Four words are here.\n")
	allPrinted := ""
	for _, block := range regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```").FindAllStringSubmatch(guide, -1) {
		name := block[1]
		language := block[2]
		text := block[3]
		switch language {
		case "sh":
			printed := typed(t, repo, text)
			allPrinted += printed
			if strings.Contains(printed, "go get") {
				followAdvice(t, printed)
			}
		default:
			plant(t, repo, name, text)
		}
	}
	expect(t, allPrinted, "", `{"words":4}`, "ok  \texample.com/style/mcp/handlers")
}

// handlerKit has a handler for each kind of argument, handle and result.
func handlerKit(t *testing.T) (policy string, files []string) {
	return contentOf(t, "testdata/kit/policy.hcl"), []string{"handlers/handlers.go", contentOf(t, "testdata/kit/handlers.go")}
}

func startKit(t *testing.T, env ...string) (s *server, dir string) {
	policy, files := handlerKit(t)
	top := folder(t, "work/a.txt", "A", "work/sub/b.txt", "B", "work/sub/.env", "canary", "work/sub/kept.txt", "K", "outside.txt", "canary")
	dir = top + "/work"
	must(t, os.Symlink("../../outside.txt", dir+"/sub/out"))
	return launch{argv: []string{binary(t, policy, files...)}, dir: dir, env: env}.start(t), dir
}

func TestHandlerArguments(t *testing.T) {
	s, _ := startKit(t)
	expect(t, s.call("echo", `{"user_id": 9007199254740993}`), `{"UserID":9007199254740993,"Ratio":0.5,"Loud":null,"Tags":null,"Page":null} remote=false`)
	expect(t, s.call("echo", `{"user_id": 1, "ratio": 2, "loud": false, "tags": [], "page": {"after": "é"}}`),
		`{"UserID":1,"Ratio":2,"Loud":false,"Tags":[],"Page":{"After":"é","Size":20}}`)
	for _, wrong := range []string{`{}`, `{"user_id": "x"}`, `{"user_id": 1, "page": {"after": "", "size": 101}}`, `{"user_id": 1, "extra": 1}`} {
		expect(t, s.call("echo", wrong), "Refused (argument): ")
	}
}

func TestHandlerPathsAreGuardedAtAnyDepth(t *testing.T) {
	s, dir := startKit(t, "MCP_MODE=write")
	const jobs = `{"jobs": [{"from": ["a.txt"], "to": {"file": "first.txt"}}, {"from": ["a.txt", %q], "to": {"file": %q}}]}`
	for _, pair := range [][2]string{
		{"../outside.txt", "x"}, {"sub/out", "x"}, {"sub/.env", "x"}, {"a.txt", "../outside.txt"}, {"a.txt", "sub/out"}, {"a.txt", "sub/kept.txt"},
	} {
		expect(t, s.call("join", jobs, pair[0], pair[1]), "Refused (path): ")
	}
	if _, err := os.Stat(dir + "/first.txt"); err == nil {
		t.Error("the handler ran in a call that was refused")
	}
	expect(t, s.call("join", jobs, "sub/b.txt", "new/second.txt"), "joined")
	expect(t, contentOf(t, dir, "first.txt")+","+contentOf(t, dir, "new/second.txt"), "A,AB")

	// What a handler reaches from a handle is guarded too.
	expect(t, s.call("survey", `{"dir": "sub"}`), `{"names":["b.txt","kept.txt","out"],"contents":["B","K"]}`)
	expect(t, s.call("survey", `{"dir": "sub", "peek": "b.txt"}`), "{", `"peeked":"B"`)
	for _, name := range []string{".env", "out", "../../outside.txt"} {
		expect(t, s.call("survey", `{"dir": "sub", "peek": %q}`, name), "Refused (path): ")
	}
	for _, name := range []string{".env", "kept.txt", "../../outside.txt"} {
		expect(t, s.call("erase", `{"dir": "sub", "name": %q}`, name), "Refused (path): ")
	}
	expect(t, s.call("erase", `{"dir": "sub"}`), "Refused (path): ")
	expect(t, s.call("erase", `{"dir": "new", "name": "second.txt"}`), "erased")
	expect(t, s.call("survey", `{"dir": "new"}`), `{"names":[],"contents":[]}`)
	plant(t, dir, "new/page.html", "<b>&")
	expect(t, s.call("survey", `{"dir": "new"}`), `{"names":["page.html"],"contents":["<b>&"]}`)
	expect(t, s.call("shout", `{"file": "new/page.html"}`), "made/deep is a folder: true")
	expect(t, contentOf(t, dir, "new/page.html"), "<B>&")
	expect(t, s.call("erase", `{"dir": "new"}`), "erased")
	if reply := s.call("survey", `{"dir": "new"}`); !strings.HasPrefix(reply, "Error: ") || strings.Contains(reply, dir) {
		t.Errorf("a folder that is gone gives %q", reply)
	}
}

func TestHandlersPassTheWholeChain(t *testing.T) {
	s, _ := startKit(t)
	expect(t, s.call("erase", `{"dir": "a.txt"}`), "Refused (mode): ")
	expect(t, s.call("confirm", `{}`), "Refused (approval): ")
	expect(t, s.call("act", `{"how": "refuse"}`), "Refused (argument): there is no such order. List the orders first.")
	expect(t, s.call("act", `{"how": "panic"}`), "Error: ")
	expect(t, s.call("act", `{"how": "hang"}`), "Error: ", "time limit of 200ms")
	if reply := s.call("act", `{"how": "flood"}`); !strings.HasPrefix(reply, "xxx") || len(reply) > 1024 {
		t.Errorf("the reply has %d bytes: %.100q", len(reply), reply)
	}
	expect(t, s.call("act", `{"how": "count"}`), "New ran 1 time")
	expect(t, s.call("act", `{"how": "count"}`), "Refused (limit): ", "5")
	must(t, s.Close())
	expect(t, s.stderr.String(), "", `"tool":"act"`)
}

func TestErrorFromNewStopsTheServer(t *testing.T) {
	policy, files := handlerKit(t)
	printed, err := launch{argv: []string{binary(t, policy, files...)}, dir: folder(t), env: []string{"KIT_FAIL=1"}}.command().CombinedOutput()
	if err == nil || !strings.Contains(string(printed), "handlers.New: no database") {
		t.Errorf("%v: %s", err, printed)
	}
}

func TestBuildHoldsOnlyItsLiveHandlers(t *testing.T) {
	policy, files := handlerKit(t)
	dir := folder(t, append(files, "policy.hcl", policy)...)
	// New would fail, so the suite can pass only if it runs none of the operator's code.
	typed(t, dir, "KIT_FAIL=1 fencegen build --env prod")
	dev := run(t, dir, "go", "tool", "nm", binary(t, policy, files...))
	prod := run(t, dir, "go", "tool", "nm", filepath.Join(dir, "bin/kit-prod"))
	for method, inProd := range map[string]bool{"Survey": true, "Join": false, "Erase": false} {
		if line := "handlers.(*Handlers)." + method + "\n"; !strings.Contains(dev, line) || strings.Contains(prod, line) != inProd {
			t.Errorf("%s must be in dev, and in prod only if it is live there", method)
		}
	}

	plant(t, dir, "handlers/misuse.go", "package handlers\n\nfunc misuse(in SurveyArgs) { in.Dir.Write(nil, nil); in.Dir.Remove(nil) }\n")
	printed, _ := typeLine(t, dir, "fencegen build --env prod")
	expect(t, printed, "Generating", "misuse.go:3", "has no field or method Write", "has no field or method Remove")
}
