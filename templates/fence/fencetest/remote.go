package fencetest

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// remoteServer is a server that was started with --http, and whose transport is left out.
// So it opens no port and asks no issuer, and the guard is handed claims as if they were verified.
type remoteServer struct {
	guard  *guard.Guard
	policy *policy.Policy
	// probes says whether the probe stands in for every tool.
	probes *session
}

// remoteServer starts the server on first use. All callers share it, as they would a real one.
func (s *servers) remoteServer(t *testing.T, how start) *remoteServer {
	if len(s.server.Policy.Roles) > 0 {
		how.mode = ""
	}
	if known := s.remotes[how]; known != nil {
		return known
	}
	opened := &remoteServer{policy: s.server.Policy, probes: &session{}}
	server := s.withProbes(opened.probes)
	started := make(chan struct{})
	server.HTTP = func(ctx context.Context, remote serve.Remote) error {
		opened.guard = remote.Guard
		close(started)
		<-ctx.Done()
		return nil
	}
	host := serve.Host{Args: []string{"--http"}, Getenv: s.environment(how), Site: s.site, Stdout: s.test.Output(), Stderr: s.test.Output()}
	ended := make(chan error, 1)
	go func() { ended <- server.Run(s.test.Context(), host) }()
	select {
	case err := <-ended:
		t.Fatalf("the server did not start: %v", err)
	case <-started:
	}
	s.test.Cleanup(func() { must(s.test, <-ended) })
	s.remotes[how] = opened
	return opened
}

// remoteClient makes calls as one remote caller, whose user says no to every question.
type remoteClient struct {
	server *remoteServer
	caller guard.Caller
	tools  []*guard.Tool
	// turnedAway is the refusal that the transport would send with 403.
	turnedAway *policy.Refusal
}

// connect gives the caller no subject, so that it has the local user's folder in a per_user root.
func (s *remoteServer) connect(t *testing.T, remote *cross.Remote) *remoteClient {
	c := &remoteClient{server: s, caller: guard.Caller{Remote: true}}
	must(t, json.Unmarshal([]byte(remote.Claims), &c.caller.Token))
	if remote.HasScopes {
		for _, tool := range s.policy.Tools {
			c.caller.Scopes = append(c.caller.Scopes, tool.Scopes...)
		}
		for _, tool := range s.policy.OfferTools() {
			c.caller.Scopes = append(c.caller.Scopes, tool.Scopes...)
		}
	} else {
		var err error
		c.caller.Scopes, err = c.caller.Token.Scopes()
		must(t, err)
	}
	c.tools, c.turnedAway = s.guard.ToolsFor(c.caller)
	switch {
	case remote.IsTurnedAway && c.turnedAway == nil:
		t.Fatalf("a caller with the claims %s has no mode, and is let in", remote.Claims)
	case !remote.IsTurnedAway && c.turnedAway != nil:
		t.Fatalf("a caller with the claims %s is turned away: %v", remote.Claims, c.turnedAway)
	}
	return c
}

func (c *remoteClient) find(name string) *guard.Tool {
	for _, tool := range c.tools {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}

func (c *remoteClient) checkListing(t *testing.T, name string, row cross.Row) {
	if c.turnedAway != nil {
		return
	}
	var listed *mcp.Tool
	if tool := c.find(name); tool != nil {
		listed = &mcp.Tool{Description: tool.Description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: tool.Annotations.ReadOnly}}
	}
	checkListing(t, row, listed)
}

func (c *remoteClient) call(t *testing.T, name, args string, dry bool) reply {
	if c.turnedAway != nil {
		return reply{isError: true, text: c.turnedAway.Error()}
	}
	tool := c.find(name)
	if tool == nil {
		return reply{err: errors.New("the caller has no such tool")}
	}
	c.server.probes.dry.Store(dry)
	request := guard.Request{Arguments: []byte(args), Caller: c.caller, CanAsk: true}
	result := tool.Call(t.Context(), request)
	asked := result.Question != nil
	if asked {
		request.Answer = &guard.Answer{Nonce: result.Question.Nonce}
		result = tool.Call(t.Context(), request)
	}
	got := reply{isError: result.IsError, asked: asked, text: result.Text, whole: result.Text}
	if result.Media != nil {
		got.whole += "\n" + string(result.Media.Data)
	}
	return got
}

// namesFolder reports whether a text has the folder in quotation marks, or at the start of a line and before any remark in brackets.
func namesFolder(text, folder string) bool {
	text = "\n" + text + "\n"
	return strings.Contains(text, `"`+folder+`"`) || strings.Contains(text, "\n"+folder+"\n") || strings.Contains(text, "\n"+folder+" (")
}
