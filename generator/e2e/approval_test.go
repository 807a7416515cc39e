//go:build linux

package e2e

import (
	"context"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const askingPolicy = `
server "asking" { default_mode = mode.write }
root "work" {
  path    = "work"
  protect = ["keep.txt", "/dist/*.sh"]
}
root "notes" {
  path    = "notes"
  mount   = "/notes"
  protect = ["keep.txt"]
}
mode "write" { write = [root.work, root.notes] }
tool "delete_file" { approval = true }
tool "move_file" { approval = true }
tool "copy_file" { approval = true }
tool "memory" {
  roots    = [root.notes]
  approval = true
}
`

func TestTheUserIsAskedOnlyAboutWhatCanBeDone(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{legacy, modern} {
		dir := folder(t, "work/held/keep.txt", "", "work/free/run.sh", "", "notes/held/keep.txt", "", "notes/free/a.txt", "")
		questions := make(chan string, 100)
		declining := func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			questions <- request.Params.Message
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
		s := launch{argv: []string{binary(t, askingPolicy)}, dir: dir, protocol: protocol, client: mcp.ClientOptions{ElicitationHandler: declining}}.start(t)
		for _, tt := range []struct{ tool, forbidden, possible string }{
			{"delete_file", `{"path":"held","recursive":true}`, `{"path":"free","recursive":true}`},
			{"move_file", `{"source":"held","destination":"new/b"}`, `{"source":"free","destination":"new/b"}`},
			{"copy_file", `{"source":"free","destination":"dist"}`, `{"source":"free","destination":"new/b"}`},
			{"memory", `{"command":"delete","path":"/notes/held"}`, `{"command":"delete","path":"/notes/free"}`},
			{"memory", `{"command":"rename","old_path":"/notes/held","new_path":"/notes/new/b"}`, `{"command":"rename","old_path":"/notes/free","new_path":"/notes/new/b"}`},
		} {
			expect(t, s.call(tt.tool, tt.forbidden), "Refused (path)")
			expect(t, s.call(tt.tool, tt.possible), "Refused (approval): the user did not approve")
		}
		if len(questions) != 5 {
			t.Errorf("%s: %d questions, want one for each possible call", protocol, len(questions))
		}
		for name, exists := range map[string]bool{"work/free/run.sh": true, "notes/free/a.txt": true, "work/new": false, "notes/new": false} {
			if _, err := os.Stat(dir + "/" + name); (err == nil) != exists {
				t.Errorf("%s: %s changed without a yes: %v", protocol, name, err)
			}
		}
	}
}
