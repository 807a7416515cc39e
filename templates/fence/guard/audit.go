package guard

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// auditRecord is one line of the log. It holds no argument but paths, and no result.
type auditRecord struct {
	Time time.Time `json:"time"`
	// Call pairs the two lines of a call that changes something. It counts from the server's start.
	Call     uint64        `json:"call"`
	Build    string        `json:"build"`
	Mode     string        `json:"mode"`
	Caller   string        `json:"caller"`
	Issuer   string        `json:"issuer,omitempty"`
	Tool     string        `json:"tool"`
	Paths    []string      `json:"paths"`
	Verdict  string        `json:"verdict"`
	Reason   policy.Reason `json:"reason,omitempty"`
	Duration float64       `json:"duration_ms"`
}

type auditLog struct {
	calls atomic.Uint64
	mu    sync.Mutex
	out   io.Writer
	// torn is set after a partial write, so that the next record starts a line of its own.
	torn bool
}

// openAudit returns nil if the policy has no audit block.
func openAudit(ctx context.Context, c Config) (*auditLog, error) {
	switch {
	case c.Policy.Audit == nil:
		return nil, nil
	case c.Policy.Audit.Path == "":
		return &auditLog{out: c.Stderr}, nil
	}
	path := c.Site.Expand(c.Policy.Audit.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { file.Close() })
	return &auditLog{out: file}, nil
}

func (l *auditLog) write(record auditRecord) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if line = append(line, '\n'); l.torn {
		line = append([]byte{'\n'}, line...)
	}
	n, err := l.out.Write(line)
	if n > 0 {
		l.torn = line[n-1] != '\n'
	}
	return err
}

// checkLogged logs a call that may change something before it runs.
func (t *Tool) checkLogged(call *Call) error {
	writes := func(path *policy.Value) bool { return path.Access != policy.Read }
	if t.guard.audit == nil || t.rules.Effects(t.guard.config.Grant).ReadOnly ||
		t.rules.Builtin != "" && !t.rules.IsCommand() && !slices.ContainsFunc(call.admitted.Paths, writes) {
		return nil
	}
	if t.guard.record(t.Name, call, "started", "") != nil {
		return &policy.Refusal{Reason: policy.ReasonLimit, Cause: "the audit log cannot be written, so nothing may change", Next: "Tell the user."}
	}
	return nil
}

// recordOutcome cannot undo a call, so a failure only reaches the operator.
func (g *Guard) recordOutcome(tool string, call *Call, result Result, err error) {
	if g.audit == nil {
		return
	}
	verdict, reason := "allowed", policy.Reason("")
	switch refusal, refused := errors.AsType[*policy.Refusal](err); {
	case refused:
		verdict, reason = "refused", refusal.Reason
	case result.Question != nil:
		verdict = "asked"
	case err != nil || result.IsError:
		verdict = "failed"
	}
	_ = g.record(tool, call, verdict, reason)
}

// RecordUnknown logs a call to a tool that is not listed.
func (g *Guard) RecordUnknown(tool string, caller Caller) {
	const longestName = 128
	g.recordOutcome(Cut(tool, longestName), &Call{Caller: caller, started: time.Now()}, Result{}, &policy.Refusal{Reason: policy.ReasonMode})
}

func (g *Guard) record(tool string, call *Call, verdict string, reason policy.Reason) error {
	if call.number == 0 {
		call.number = g.audit.calls.Add(1)
	}
	record := auditRecord{
		Time: time.Now().UTC(), Call: call.number, Build: g.config.Policy.Build, Mode: g.config.Grant.Mode.Name,
		Caller: call.Caller.name(), Issuer: call.Caller.Issuer, Tool: tool, Paths: call.sentPaths(),
		Verdict: verdict, Reason: reason, Duration: float64(time.Since(call.started).Microseconds()) / 1000,
	}
	err := g.audit.write(record)
	if err != nil {
		g.config.Log.Error("the audit log cannot be written", "error", err)
	}
	return err
}

func (c Caller) name() string {
	switch {
	case c.Subject != "":
		return c.Subject
	case c.Remote:
		return "remote"
	}
	return "local"
}

// sentPaths reads the arguments of a call that was refused before they were, so that the log shows what it aimed at.
func (c *Call) sentPaths() []string {
	var arguments *policy.Arguments
	if c.admitted != nil {
		arguments = c.admitted.Arguments
	} else if c.tool != nil {
		arguments, _ = c.tool.rules.ParseArguments(c.request.Arguments)
	}
	paths := []string{}
	if arguments != nil {
		for _, path := range arguments.Paths {
			paths = append(paths, Cut(path.Text, policy.MaxPathLength))
		}
	}
	return paths
}
