package serve

import (
	"bufio"
	"bytes"
	"encoding/json"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file answers the usual call to an upstream's tool on stdio without the SDK, whose dispatch
// would cost more than the guard and the relaying together. The call passes the same guard.
// Whatever is unusual in a request, or may need a question to the user, is left to the SDK.

// directCalls holds what such calls need.
type directCalls struct {
	// tools are those that are called directly, by name.
	tools map[string]*guard.Tool
	// serverInfo is the member of _meta that each result of a modern revision has.
	serverInfo map[string]json.RawMessage
	// usualMeta is the end of such a result if the upstream has added nothing to _meta.
	usualMeta json.RawMessage
}

func newDirectCalls(p *policy.Policy, guarded *guard.Guard) *directCalls {
	info, _ := json.Marshal(implementationOf(p)) // Strings always encode.
	d := &directCalls{tools: map[string]*guard.Tool{}, serverInfo: map[string]json.RawMessage{mcp.MetaKeyServerInfo: info}}
	d.usualMeta = encodeMeta(d.serverInfo)
	for _, tool := range guarded.Tools() {
		if rules := p.Tool(tool.Name); tool.Relays && !rules.Approval && !rules.ApprovesChanges {
			d.tools[tool.Name] = tool
		}
	}
	return d
}

// directCall is a request that needs nothing of the SDK.
type directCall struct {
	*openCall
	tool     *guard.Tool
	revision string
	// progressToken is nil unless the client wants progress.
	progressToken json.RawMessage
}

// recognize returns the call as a direct one, or false. sessionRevision is "" until the SDK has accepted initialize.
func (d *directCalls) recognize(call *openCall, sessionRevision string) (directCall, bool) {
	if len(d.tools) == 0 || call.Request.Method != "tools/call" {
		return directCall{}, false
	}
	var params struct {
		Name string `json:"name"`
		Meta struct {
			ProgressToken json.RawMessage `json:"progressToken"`
			Capabilities  json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
		InputResponses json.RawMessage `json:"inputResponses"`
		RequestState   json.RawMessage `json:"requestState"`
	}
	if parseInPlace(call.Request.Params, &params) != nil || params.InputResponses != nil || params.RequestState != nil {
		return directCall{}, false
	}
	direct := directCall{openCall: call, tool: d.tools[params.Name], revision: sessionRevision}
	if isID(params.Meta.ProgressToken) {
		direct.progressToken = params.Meta.ProgressToken
	}
	if call.IsModern() {
		direct.revision = call.Revision
		return direct, direct.tool != nil && bytes.HasPrefix(params.Meta.Capabilities, []byte("{"))
	}
	return direct, direct.tool != nil && sessionRevision != ""
}

// answerDirectly runs the call through the guard, and writes its reply.
func (c *stdio) answerDirectly(call directCall) {
	result := c.callGuard(call)
	call.attach(attachment{
		size:   result.Size(),
		encode: func(out *bufio.Writer) { writeResult(out, result, call.revision) },
	})
	// Writing a response cannot fail.
	_ = c.Write(call.ctx, &jsonrpc.Response{ID: call.Request.ID, Result: c.direct.restOf(result, call.IsModern())})
}

func (c *stdio) callGuard(call directCall) guard.Result {
	request := guard.Request{Arguments: call.arguments, Caller: call.Caller, AfterDelivery: call.afterDelivery}
	if call.progressToken != nil {
		relay := startRelay(call.ctx, call.revision, func(params *mcp.ProgressNotificationParams) {
			params.ProgressToken = call.progressToken
			encoded, _ := json.Marshal(params) // The token and the numbers came from JSON.
			_ = c.Write(call.ctx, &jsonrpc.Request{Method: "notifications/progress", Params: encoded})
		})
		defer relay.stop()
		request.RelayProgress = relay.report
	}
	return call.tool.Call(call.ctx, request)
}

// restOf returns the members of a result that the SDK would otherwise write.
func (d *directCalls) restOf(result guard.Result, isModern bool) json.RawMessage {
	hasMeta := result.Relayed != nil && len(result.Relayed.Meta) > 0
	switch {
	case !hasMeta && !isModern:
		return json.RawMessage("{}")
	case !hasMeta:
		return d.usualMeta
	}
	meta := maps.Clone(result.Relayed.Meta)
	if isModern {
		maps.Copy(meta, d.serverInfo)
	}
	return encodeMeta(meta)
}

func encodeMeta(meta map[string]json.RawMessage) json.RawMessage {
	encoded, _ := json.Marshal(map[string]map[string]json.RawMessage{"_meta": meta}) // The values are valid JSON.
	return encoded
}
