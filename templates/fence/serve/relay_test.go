package serve

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// newRelayRig makes the rig's tool one of an upstream. The handler stands in for that.
func newRelayRig(t *testing.T, handler guard.Handler) *rig {
	r := newRig(t)
	tool := &r.Policy.Tools[0]
	tool.Builtin = ""
	tool.Upstream = &policy.Upstream{Name: "other", URL: "https://mcp.example.com", Tool: policy.Definition{Name: "write", InputSchema: `{"type":"object"}`}}
	r.Tools["write"] = guard.Plain(handler)
	return r
}

func relaying(relayed guard.Relayed) guard.Handler {
	return func(context.Context, *guard.Call) (guard.Result, error) { return guard.Result{Relayed: &relayed}, nil }
}

// callIn sends a call in a revision, and first opens a session if that needs one. meta holds members of _meta.
// The SDK answers the call if throughSDK is set, and otherwise the server does so directly.
func (r *rig) callIn(revision string, throughSDK bool, meta ...string) {
	r.Helper()
	if revision >= ModernProtocol {
		meta = append(meta, `"io.modelcontextprotocol/protocolVersion":"`+revision+`"`, `"io.modelcontextprotocol/clientCapabilities":{}`)
	} else {
		r.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + revision + `","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`)
		r.expect(revision)
	}
	params := `"name":"write","_meta":{` + strings.Join(meta, ",") + `}`
	if throughSDK {
		params += `,"requestState":""`
	}
	r.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{` + params + `}}`)
}

// expectJSON reads a line, and compares it by meaning. Numbers must have the same digits.
func (r *rig) expectJSON(want string) {
	r.Helper()
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		must(r, decoder.Decode(&value))
		return value
	}
	line := r.expect()
	if difference := cmp.Diff(decode(want), decode(line)); difference != "" || strings.Count(line, `"_meta"`) > 1 {
		r.Errorf("got %s\n%s", line, difference)
	}
}

func TestARelayedResultFitsTheClientsRevision(t *testing.T) {
	const (
		audio = `{"type":"audio","data":"AA==","mimeType":"audio/wav"}`
		link  = `{"type":"resource_link","uri":"a:b"}`
		last  = `{"type":"text","text":"Changed: nothing"}`
		typed = `"structuredContent":{"n":9007199254740993}`
		mine  = `"mine":9007199254740993`

		audioAsText = `{"type":"text","text":"[Content of the type \"audio\", 53 bytes as JSON.]"}`
		linkAsText  = `{"type":"text","text":"{\"type\":\"resource_link\",\"uri\":\"a:b\"}"}`
		serverInfo  = `"io.modelcontextprotocol/serverInfo":{"name":"test","version":"1"}`
	)
	relayed := guard.Relayed{
		Blocks:     []guard.Block{{Type: "audio", JSON: []byte(audio)}, {Type: "resource_link", JSON: []byte(link)}},
		Structured: []byte(`{"n":9007199254740993}`),
		Meta:       map[string]json.RawMessage{"mine": []byte("9007199254740993")},
		Others:     map[string]json.RawMessage{"extra": []byte("1.0")},
		Trailer:    "Changed: nothing",
	}
	for revision, want := range map[string]string{
		"2024-11-05": `"content":[` + audioAsText + `,` + linkAsText + `,` + last + `],"_meta":{` + mine + `}`,
		"2025-03-26": `"content":[` + audio + `,` + linkAsText + `,` + last + `],"_meta":{` + mine + `}`,
		"2025-11-25": `"content":[` + audio + `,` + link + `,` + last + `],` + typed + `,"_meta":{` + mine + `}`,
		"2026-07-28": `"content":[` + audio + `,` + link + `,` + last + `],` + typed + `,"resultType":"complete","_meta":{` + mine + `,` + serverInfo + `}`,
	} {
		for _, throughSDK := range []bool{false, true} {
			r := newRelayRig(t, relaying(relayed)).start()
			r.callIn(revision, throughSDK)
			r.expectJSON(`{"jsonrpc":"2.0","id":1,"result":{"extra":1.0,` + want + `}}`)
		}
	}
}

func TestATypedResultThatARevisionLacksBecomesText(t *testing.T) {
	r := newRelayRig(t, relaying(guard.Relayed{Structured: []byte(`[1]`)})).start()
	r.callIn(legacyProtocol, false)
	r.expectJSON(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"[1]"}]}}`)
}

func TestRelayedProgressKeepsItsNumbers(t *testing.T) {
	for _, throughSDK := range []bool{false, true} {
		r := newRelayRig(t, func(_ context.Context, call *guard.Call) (guard.Result, error) {
			for _, done := range []float64{0.5, 0.5, 0.25, 2} {
				call.RelayProgress()(guard.UpstreamProgress{Done: done, Total: 4, Message: "busy"})
			}
			return guard.Text("done"), nil
		}).start()
		r.callIn(ModernProtocol, throughSDK, `"progressToken":"p"`)
		for _, done := range []string{"0.5", "2"} {
			r.expectJSON(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p","progress":` + done + `,"total":4,"message":"busy"}}`)
		}
		r.expect(`"done"`, "serverInfo")
	}
}

func TestADirectCallCanBeCancelled(t *testing.T) {
	cancelled := make(chan struct{})
	r := newRelayRig(t, func(ctx context.Context, call *guard.Call) (guard.Result, error) {
		call.RelayProgress()(guard.UpstreamProgress{})
		<-ctx.Done()
		close(cancelled)
		return guard.Result{}, ctx.Err()
	}).start()
	r.callIn(ModernProtocol, false, `"progressToken":1`)
	r.expect("notifications/progress")
	r.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	<-cancelled
	r.stdin.Close()
	r.expectEnd()
}

func TestADirectCallPassesTheGuard(t *testing.T) {
	r := newRelayRig(t, relaying(guard.Relayed{}))
	r.Policy.Tools[0].Modes = []string{"readonly"}
	r.start().send(request("1", "{}"))
	r.expect("Refused (mode)")

	r = newRelayRig(t, relaying(guard.Relayed{}))
	r.start().send(request("1", `{"unknown":1}`))
	r.expect("Refused (argument)")
}

func TestAnUpstreamsToolStillAsksForApproval(t *testing.T) {
	r := newRelayRig(t, relaying(guard.Relayed{}))
	r.Policy.Tools[0].Approval = true
	r.start().send(request("1", "{}"))
	r.expect(`"input_required"`, "Allow write?")
}

func TestAModernCallWithoutCapabilitiesIsNotDirect(t *testing.T) {
	r := newRelayRig(t, relaying(guard.Relayed{})).start()
	r.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`)
	r.expect(`"error"`, "clientCapabilities")
}

func TestCallsThatWaitForAnUpstreamDoNotStopTheReading(t *testing.T) {
	for name, test := range map[string]struct {
		calls     int
		arguments string
		more      []string
	}{
		"many":            {calls: maxCalls, arguments: "{}"},
		"through the SDK": {calls: maxCalls, arguments: "{}", more: []string{`"requestState":""`}},
		// Five of these are more than four times the rig's largest request.
		"large": {calls: 5, arguments: `{` + strings.Repeat(" ", 110<<10) + `}`},
	} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			r := newRelayRig(t, func(context.Context, *guard.Call) (guard.Result, error) {
				<-release
				return guard.Text("done"), nil
			}).start()
			defer close(release)
			for id := range test.calls + 1 {
				r.send(request(strconv.Itoa(id), test.arguments, test.more...))
			}
			r.expect(`"id":`+strconv.Itoa(test.calls), "too many calls")
			r.send(`{"jsonrpc":"2.0","id":"last","method":"ping"}`)
			r.expect(`"id":"last"`)
		})
	}
}
