package serve

import (
	"bufio"
	"bytes"
	"encoding/json"
	"maps"
	"runtime"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file answers the usual call to a tool on stdio without the SDK, whose dispatch would
// cost about as much as the guard and a small read together. The call passes the same guard.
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
	d := &directCalls{
		tools:      map[string]*guard.Tool{},
		serverInfo: map[string]json.RawMessage{mcp.MetaKeyServerInfo: info},
	}
	d.usualMeta = encodeMeta(d.serverInfo)
	// Spans are made in the SDK's middleware, which a direct call would skip.
	if p.Telemetry {
		return d
	}
	for _, tool := range guarded.Tools() {
		if rules := p.Tool(tool.Name); !rules.Approval && !rules.ApprovesChanges {
			d.tools[tool.Name] = tool
		}
	}
	return d
}

// directCall is a request that needs nothing of the SDK.
type directCall struct {
	// openCall is set once the call is admitted.
	*openCall
	tool     *guard.Tool
	revision string
	// progressToken is nil unless the client wants progress.
	progressToken json.RawMessage
	traceParent   string
}

// usualCall has all that is read of a direct call.
type usualCall struct {
	Version json.RawMessage `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  json.RawMessage `json:"method"`
	Params  struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      struct {
			ProgressToken json.RawMessage `json:"progressToken"`
			TraceParent   string          `json:"traceparent"`
			Revision      string          `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities  json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
			Client        json.RawMessage `json:"io.modelcontextprotocol/clientInfo"`
		} `json:"_meta"`
		InputResponses json.RawMessage `json:"inputResponses"`
		RequestState   json.RawMessage `json:"requestState"`
	} `json:"params"`
}

// maxUsualEnvelope is the most bytes that a direct call has besides its arguments. It is within the limits of [Decode].
const maxUsualEnvelope = 8 << 10

// decode is [Decode] for a direct call. It returns nil for any other message. sessionRevision is "" until the SDK has accepted initialize.
func (d *directCalls) decode(data json.RawMessage, sessionRevision string) (*Message, *directCall) {
	// The search spares other messages the parse, and start-up the making of its decoder.
	if len(d.tools) == 0 || !bytes.Contains(data, []byte(`"tools/call"`)) {
		return nil, nil
	}
	var sent usualCall
	if parseInPlace(data, &sent) != nil || string(sent.Version) != `"2.0"` || string(sent.Method) != `"tools/call"` {
		return nil, nil
	}
	params := &sent.Params
	call := &directCall{tool: d.tools[params.Name], revision: sessionRevision, traceParent: params.Meta.TraceParent}
	isAnswer := params.InputResponses != nil || params.RequestState != nil
	if call.tool == nil || isAnswer || !isID(sent.ID) || len(data)-len(params.Arguments) > maxUsualEnvelope {
		return nil, nil
	}
	message := &Message{
		Request:   &jsonrpc.Request{ID: makeID(sent.ID), Method: "tools/call"},
		Revision:  params.Meta.Revision,
		Weight:    cap(data),
		id:        sent.ID,
		tool:      params.Name,
		arguments: params.Arguments,
		size:      len(data),
	}
	if message.IsModern() {
		call.revision = message.Revision
	}
	if call.revision == "" || message.IsModern() && !describesClient(params.Meta.Capabilities, params.Meta.Client) {
		return nil, nil
	}
	call.progressToken = params.Meta.ProgressToken
	if call.progressToken != nil && !isID(call.progressToken) {
		return nil, nil
	}
	return message, call
}

// describesClient reports whether a modern request has well-formed capabilities, and a well-formed clientInfo if it has one.
func describesClient(capabilities, client json.RawMessage) bool {
	return isObjectOf[mcp.ClientCapabilities](capabilities) && (client == nil || isObjectOf[mcp.Implementation](client))
}

func isObjectOf[T any](value json.RawMessage) bool {
	return bytes.HasPrefix(value, []byte("{")) && parseInPlace(value, new(T)) == nil
}

// startDirectCall answers the call on a goroutine of its own.
func (c *stdio) startDirectCall(call *directCall) {
	go func() {
		guard.GrowStack()
		c.answerDirectly(call)
	}()
	// The call goes before the next read.
	runtime.Gosched()
}

// answerDirectly runs the call through the guard, and writes its reply.
func (c *stdio) answerDirectly(call *directCall) {
	result := c.callGuard(call)
	call.attach(attachment{
		size:   result.Size(),
		encode: func(out *bufio.Writer) { writeResult(out, result, call.revision) },
	})
	// Writing a response cannot fail.
	_ = c.Write(call.ctx, &jsonrpc.Response{ID: call.Request.ID, Result: c.direct.restOf(result, call.IsModern())})
}

func (c *stdio) callGuard(call *directCall) guard.Result {
	request := guard.Request{Arguments: call.arguments, Caller: call.Caller, TraceParent: call.traceParent, AfterDelivery: call.afterDelivery}
	switch {
	case call.progressToken == nil:
	case call.tool.Relays:
		relay := startRelay(call.ctx, call.revision, func(params *mcp.ProgressNotificationParams) {
			params.ProgressToken = call.progressToken
			encoded, _ := json.Marshal(params) // The token and the numbers came from JSON.
			_ = c.Write(call.ctx, &jsonrpc.Request{Method: "notifications/progress", Params: encoded})
		})
		defer relay.stop()
		request.RelayProgress = relay.report
	default:
		params := &mcp.CallToolParamsRaw{Meta: mcp.Meta{"progressToken": call.progressToken}}
		progress := startProgress(call.ctx, &mcp.CallToolRequest{Session: c.session(), Params: params}, call.revision)
		defer progress.stop()
		request.Progress = progress.report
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
