package fencetest

import (
	"context"
	"io"
	"maps"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// start is one way of starting the server.
type start struct {
	mode           string
	allowExec, dry bool
}

func (s start) getenv(name string) string {
	switch {
	case name == policy.ModeEnv:
		return s.mode
	case name == policy.AllowExecEnv && s.allowExec:
		return "1"
	}
	return ""
}

// session is a client whose user says no to every question.
type session struct {
	*mcp.ClientSession
	tools map[string]*mcp.Tool
	asked atomic.Bool
}

var probe = guard.Plain(func(context.Context, *guard.Call) (guard.Result, error) {
	return guard.Text("The call passed the guard."), nil
})

func (w *world) session(t *testing.T, how start) *session {
	if s := w.sessions[how]; s != nil {
		return s
	}
	s := &session{tools: map[string]*mcp.Tool{}}
	client := mcp.NewClient(&mcp.Implementation{Name: "fencetest"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			s.asked.Store(true)
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	})
	var err error
	if s.ClientSession, err = client.Connect(w.t.Context(), w.serve(how), nil); err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	for tool, err := range s.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		s.tools[tool.Name] = tool
	}
	w.sessions[how] = s
	return s
}

// serve runs the server on a pair of pipes until the test ends.
func (w *world) serve(how start) mcp.Transport {
	server := w.server
	server.Tools = maps.Clone(server.Tools)
	for name := range server.Tools {
		tool := server.Policy.Tool(name)
		if how.dry || tool.Builtin == "" || tool.IsCommand() || server.Policy.Root(tool.Roots[0]).Store != nil {
			server.Tools[name] = probe
		}
	}
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := server.Run(context.Background(), serve.Host{Getenv: how.getenv, Site: w.site, Stdin: stdin, Stdout: stdout, Stderr: w.t.Output()})
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	w.t.Cleanup(func() {
		requests.Close()
		<-ended
	})
	return &mcp.IOTransport{Reader: replies, Writer: requests}
}
