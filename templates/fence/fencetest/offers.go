package fencetest

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkOffer is check for a row about a resource or a prompt.
func checkOffer(t *testing.T, c client, disk *disk, offer *policy.Tool, row cross.Row) {
	planted := disk.plant(t, row.Files)
	got := c.callOffer(t, offer, row.Args)
	checkChanges(t, row, planted, planted.changes(t))
	checkReply(t, row, got)
	if row.Hidden == nil {
		return
	}
	disk.add(t, planted, *row.Hidden)
	if again := c.callOffer(t, offer, row.Args); again.text != got.text {
		t.Errorf("the list tells of %s: %s", row.Hidden.Path, again.text)
	}
}

// stringsOf reads the arguments of a row about an offer, which are all strings.
func stringsOf(t *testing.T, args string) map[string]string {
	var sent map[string]string
	must(t, json.Unmarshal([]byte(args), &sent))
	return sent
}

// callOffer gets a prompt, reads a URI, or lists the resources if the arguments have none. The reply's text is all of the result.
func (s *session) callOffer(t *testing.T, offer *policy.Tool, args string) reply {
	sent := stringsOf(t, args)
	uri, hasURI := sent[policy.URIParam]
	var result mcp.Result
	var err error
	switch {
	case offer.Prompt != nil:
		result, err = s.client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: offer.Prompt.Name, Arguments: sent})
	case hasURI:
		result, err = s.client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	default:
		return s.listResource(t, offer.Resource)
	}
	if refusal, isFromServer := errors.AsType[*jsonrpc.Error](err); isFromServer {
		return reply{isError: true, text: refusal.Message, whole: refusal.Message}
	}
	if err != nil {
		return reply{err: err}
	}
	whole, err := json.Marshal(result)
	must(t, err)
	return reply{text: string(whole), whole: string(whole)}
}

// listResource returns the URIs of one resource, each on a line. Another resource may offer what this one must not.
func (s *session) listResource(t *testing.T, resource *policy.Resource) reply {
	var text strings.Builder
	for listed, err := range s.client.Resources(t.Context(), nil) {
		if err != nil {
			return reply{err: err}
		}
		if strings.HasPrefix(listed.URI, resource.Name+":") {
			text.WriteString(listed.URI + "\n")
		}
	}
	return reply{text: text.String(), whole: text.String()}
}

func (c *remoteClient) callOffer(t *testing.T, offer *policy.Tool, args string) reply {
	if c.turnedAway != nil {
		return reply{isError: true, text: c.turnedAway.Error()}
	}
	sent := stringsOf(t, args)
	offers := c.server.guard.OffersFor(c.caller)
	tool := offers.ResourceOf(sent[policy.URIParam])
	request := guard.Request{Arguments: []byte(args), Caller: c.caller}
	if offer.Prompt != nil {
		tool = offers.Prompt(offer.Prompt.Name)
		request.Arguments = offer.Prompt.ArgumentsFrom(sent)
	}
	if tool == nil {
		return reply{err: errors.New("the caller has no such resource or prompt")}
	}
	result := tool.Call(t.Context(), request)
	if result.IsError {
		return reply{isError: true, text: result.Text, whole: result.Text}
	}
	whole, err := json.Marshal(result.Offered)
	must(t, err)
	return reply{text: string(whole), whole: string(whole)}
}
