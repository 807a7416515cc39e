package fencetest

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// client calls the tools of a running server.
type client interface {
	// call has the probe stand in for the tool if dry is set.
	call(t *testing.T, tool, args string, dry bool) reply
	// callOffer is call for the tool of a resource or a prompt.
	callOffer(t *testing.T, offer *policy.Tool, args string) reply
	// checkListing compares what the client is told of a tool with what a row wants.
	checkListing(t *testing.T, tool string, row cross.Row)
}

// session is a client on stdio, whose user says no to every question, unless approves is set.
type session struct {
	client *mcp.ClientSession
	tools  map[string]*mcp.Tool
	// asked is set when the server puts a question.
	asked atomic.Bool
	// dry makes the probe stand in for every tool.
	dry      atomic.Bool
	approves atomic.Bool
	// shortfalls has, by the name of a command, why the server could not give it its named sandbox.
	shortfalls map[string]guard.Shortfall
}

// reply is the outcome of one call.
type reply struct {
	// err is an error of the protocol, with which there is no result.
	err     error
	isError bool
	asked   bool
	// text is the first content, and whole is all of the result as JSON.
	text, whole string
}

func (s *session) checkListing(t *testing.T, tool string, row cross.Row) {
	checkListing(t, row, s.tools[tool])
}

func (s *session) call(t *testing.T, tool, args string, dry bool) reply {
	s.asked.Store(false)
	s.dry.Store(dry)
	result, err := s.client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return reply{err: err}
	}
	whole, err := json.Marshal(result)
	must(t, err)
	got := reply{isError: result.IsError, asked: s.asked.Load(), whole: string(whole)}
	if len(result.Content) == 0 {
		return got
	}
	if first, ok := result.Content[0].(*mcp.TextContent); ok {
		got.text = first.Text
	}
	return got
}

// failed is the outcome of a tool that returns an error or panics. No row wants it.
const failed = "an error"

// outcome words a reply as a row's Want does.
func (r reply) outcome() string {
	rest, isRefusal := strings.CutPrefix(r.text, "Refused (")
	reason, _, _ := strings.Cut(rest, ")")
	switch {
	case !r.isError:
		return cross.Allowed
	case !isRefusal:
		return failed
	case r.asked && reason == "approval":
		return cross.Asks
	}
	return reason
}
