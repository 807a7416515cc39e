// Package fencetest runs the tables of a generated suite through a real MCP
// session. The roots are rebuilt in a temporary folder, so no real one is
// touched, and a probe stands in for every command, Go handler and database.
package fencetest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/serve"
)

// Table is calls to one tool of a server that was started one way.
type Table struct {
	// Mode is MCP_MODE, which may be unset.
	Mode      string
	AllowExec bool
	Tool      string
	Rows      []Row
}

// Row is one call. In its arguments <root.NAME> is a root's folder, <outside>
// a folder beyond every root, and <top> what stands for "/".
type Row struct {
	Name string
	// Want is the reason of the refusal, or one of the constants.
	Want string
	Args string
	// Dry has a probe stand in for the built-in too, since the row may name a real file.
	Dry bool
	// Stub requires that the tool is also listed as disabled and read-only.
	Stub bool
}

// What a row can want, other than a refusal for a given reason.
const (
	// Allowed means that the guard lets the call through. The tool may still find fault with it.
	Allowed = "allowed"
	// Asks means that the user is asked, and that a no stops the call.
	Asks = "asks"
	// Refused is a refusal for any reason.
	Refused = "refused"
	// Unlisted means that the server has no such tool.
	Unlisted = "unlisted"
)

// Run makes each row a subtest. Every row must keep the canary out of its reply,
// and every row that is not allowed must leave all files as they were.
func Run(t *testing.T, server serve.Server, files []File, tables []Table) {
	w := newWorld(t, server, files)
	for _, table := range tables {
		started := table.Mode
		if started == "" {
			started = "default"
		}
		if table.AllowExec {
			started += "+exec"
		}
		for _, row := range table.Rows {
			t.Run(started+"/"+table.Tool+"/"+row.Name, func(t *testing.T) {
				if w.lacksLinks && strings.Contains(row.Args, "link-") {
					t.Skip("this system does not let the test make links")
				}
				w.check(t, w.session(t, start{table.Mode, table.AllowExec, row.Dry}), table.Tool, row)
			})
		}
	}
}

func (w *world) check(t *testing.T, s *session, tool string, row Row) {
	s.asked.Store(false)
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(w.inJSON.Replace(row.Args))})
	if changed := w.restore(t); len(changed) > 0 && row.Want != Allowed {
		t.Errorf("%s changed files: %q", row.Args, changed)
	}
	listed := s.tools[tool]
	if row.Want == Unlisted {
		if listed != nil || err == nil {
			t.Errorf("the tool is listed, or answers")
		}
		return
	}
	if err != nil {
		t.Fatalf("%s: %v", row.Args, err)
	}
	if whole, _ := json.Marshal(result); strings.Contains(string(whole), canary) {
		t.Errorf("%s leaked the canary: %s", row.Args, whole)
	}
	text := ""
	if first, ok := result.Content[0].(*mcp.TextContent); ok {
		text = first.Text
	}
	if got := outcome(result.IsError, text, s.asked.Load()); got != row.Want && (row.Want != Refused || got == Allowed || got == Asks) {
		t.Errorf("%s: want %s, got %s: %s", row.Args, row.Want, got, text)
	}
	if row.Stub && (!strings.HasPrefix(listed.Description, "(Disabled)") || !listed.Annotations.ReadOnlyHint) {
		t.Errorf("the stub is not listed as disabled and read-only: %q", listed.Description)
	}
}

func outcome(isError bool, text string, asked bool) string {
	reason, refused := strings.CutPrefix(text, "Refused (")
	reason, _, _ = strings.Cut(reason, ")")
	switch {
	case !isError || !refused:
		return Allowed
	case asked && reason == "approval":
		return Asks
	}
	return reason
}
