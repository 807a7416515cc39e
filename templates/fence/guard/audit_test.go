package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestAuditLogsEveryCallAndNoContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "audit.log")
	logged := func() string {
		data, _ := os.ReadFile(path)
		return string(data)
	}
	handler := Plain(func(_ context.Context, call *Call) (Result, error) {
		lines := strings.Split(strings.TrimSpace(logged()), "\n")
		if last := lines[len(lines)-1]; !strings.Contains(last, `"verdict":"started"`) {
			t.Error("the call runs before it is logged")
		}
		if call.Arg("content").Text() == "private fault" {
			return Result{}, errors.New("private cause")
		}
		return Text("private result"), nil
	})
	for _, call := range []struct{ mode, arguments string }{
		{"write", `{"path":"a\n{}","content":"private"}`},
		{"write", `{"path":"a","content":"private fault"}`},
		{"write", `{"path":".env","content":"private"}`},
		{"write", `{"private":1}`},
		{"readonly", `{"path":"b","content":"private"}`},
	} {
		c := testConfig(t, call.mode, handler)
		c.Policy.Audit = &policy.Audit{Path: path}
		startTool(t, c).Call(t.Context(), Request{Arguments: []byte(call.arguments)})
	}
	var got []string
	for line := range strings.Lines(logged()) {
		var r auditRecord
		if err := json.Unmarshal([]byte(line), &r); err != nil || r.Time.IsZero() || strings.Contains(line, "private") {
			t.Errorf("%s: %v", line, err)
		}
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s %s %q %s %s", r.Build, r.Mode, r.Caller, r.Tool, r.Paths, r.Verdict, r.Reason)))
	}
	if diff := cmp.Diff([]string{
		`test write local tool ["a\n{}"] started`, `test write local tool ["a\n{}"] allowed`,
		`test write local tool ["a"] started`, `test write local tool ["a"] failed`,
		`test write local tool [".env"] refused path`,
		`test write local tool [] refused argument`,
		`test readonly local tool ["b"] refused mode`,
	}, got); diff != "" {
		t.Error(diff)
	}
}

// smallDisk is a writer that fails once its room is used up.
type smallDisk struct {
	bytes.Buffer
	room int
}

func (d *smallDisk) Write(data []byte) (int, error) {
	n, _ := d.Buffer.Write(data[:min(len(data), d.room)])
	d.room -= n
	if n < len(data) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

func TestNothingChangesWhileTheLogIsFull(t *testing.T) {
	ran := 0
	log := &smallDisk{room: 10}
	c := testConfig(t, "write", Plain(func(context.Context, *Call) (Result, error) {
		ran++
		return Text("done"), nil
	}))
	c.Policy.Audit = &policy.Audit{}
	c.Stderr = log
	tool := startTool(t, c)
	expect(t, tool.Call(t.Context(), ordinary), "Refused (limit): the audit log cannot be written")
	log.room = 1000
	expect(t, tool.Call(t.Context(), ordinary), "done")
	lines := strings.Split(log.String(), "\n")
	if ran != 1 || len(lines) != 4 || !json.Valid([]byte(lines[1])) {
		t.Errorf("it ran %d times, and logged %q", ran, lines)
	}
}
