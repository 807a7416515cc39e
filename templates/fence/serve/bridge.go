package serve

import (
	"bufio"
	"cmp"
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// bridge connects the guard's tools to the SDK's MCP server.
type bridge struct {
	guarded *guard.Guard
	// telemetry is nil unless the policy has that block.
	telemetry Telemetry
	// offers is [Server.Offers].
	offers Offers
	// listening is done once no answer to a question can arrive.
	listening context.Context
	// countQuestions is called with +1 when a question is sent to an older client, and with -1
	// when the question is answered or given up. It may be nil.
	countQuestions func(change int)
	// renewSubscriptions is set by the method server, if the policy has a resource.
	renewSubscriptions RenewSubscriptions
}

func (b *bridge) server(p *policy.Policy) *mcp.Server {
	server := mcp.NewServer(implementationOf(p), &mcp.ServerOptions{
		Instructions: p.Instructions,
		Capabilities: capabilitiesOf(p),
	})
	if b.offers != nil {
		b.renewSubscriptions = b.offers(b.listening, server, p, b.guarded)
	}
	// The tools are not registered with the SDK. They may depend on the caller, and it would parse each schema twice at start-up.
	server.AddReceivingMiddleware(negotiate, setResultsAside, b.callTool, b.listTools)
	if b.telemetry != nil {
		server.AddReceivingMiddleware(b.telemetry.Middleware)
	}
	return server
}

func implementationOf(p *policy.Policy) *mcp.Implementation {
	return &mcp.Implementation{Name: p.Build, Version: p.Version}
}

// answer runs a call through the guard, and attaches the result to the call's exchange.
func (b *bridge) answer(ctx context.Context, tool *guard.Tool, call *mcp.CallToolRequest) guard.Result {
	exchange := ExchangeOf(call)
	ctx, cancel := exchange.whileAwaited(ctx)
	defer cancel()

	revision := revisionOf(call)
	// In a modern revision the question is the reply. In an older one it is a message that precedes the reply.
	canSendQuestion := exchange.IsModern() || !exchange.ReplyOnly
	request := guard.Request{
		Arguments:     exchange.arguments,
		Caller:        exchange.Caller,
		TraceParent:   traceParentOf(call),
		CanAsk:        canAsk(call) && canSendQuestion,
		Answer:        answerIn(call.Params),
		AfterDelivery: exchange.afterDelivery,
	}
	var reply attachment
	switch {
	case tool.LacksScopes(exchange.Caller):
		// The refusal has an HTTP status of its own, so no progress may go before it.
		reply.neededScopes = tool.Scopes()
	case !wantsProgress(call) || exchange.ReplyOnly:
	case tool.Relays:
		relay := startRelay(ctx, revision, func(params *mcp.ProgressNotificationParams) {
			params.ProgressToken = call.Params.GetProgressToken()
			_ = call.Session.NotifyProgress(ctx, params) // If the client has gone, writing the reply fails too.
		})
		defer relay.stop()
		request.RelayProgress = relay.report
	default:
		progress := startProgress(ctx, call, revision)
		defer progress.stop()
		request.Progress = progress.report
	}

	result := tool.Call(ctx, request)
	if result.Question != nil && !exchange.IsModern() {
		// The second call is made even if ctx is done, because it closes the question.
		request.Answer = b.ask(ctx, call, result.Question)
		result = tool.Call(ctx, request)
	}
	reply.size = result.Size()
	reply.encode = func(out *bufio.Writer) { writeResult(out, result, revision) }
	exchange.attach(reply)
	return result
}

// traceParentOf returns the client's trace context: the one in the request, or else the one in its HTTP header.
func traceParentOf(call *mcp.CallToolRequest) string {
	inMeta, _ := call.Params.Meta["traceparent"].(string)
	return cmp.Or(inMeta, call.Extra.Header.Get("Traceparent"))
}
