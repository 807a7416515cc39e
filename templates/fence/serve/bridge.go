package serve

import (
	"bufio"
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// bridge connects the guard's tools to the SDK's MCP server.
type bridge struct {
	guarded *guard.Guard
	// listening is done once no answer to a question can arrive.
	listening context.Context
	// countQuestions is called with +1 when a question is sent to an older client, and with -1
	// when the question is answered or given up. It may be nil.
	countQuestions func(change int)
}

func (b *bridge) server(p *policy.Policy) *mcp.Server {
	server := mcp.NewServer(implementationOf(p), &mcp.ServerOptions{
		Instructions: p.Instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range b.guarded.Tools() {
		// This form of AddTool validates no arguments. The guard parses them strictly.
		server.AddTool(declare(tool), func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := b.answer(ctx, tool, call)
			return &mcp.CallToolResult{Meta: metaOf(result)}, nil
		})
	}
	server.AddReceivingMiddleware(negotiate, b.recordUnknown, setResultsAside)
	return server
}

func implementationOf(p *policy.Policy) *mcp.Implementation {
	return &mcp.Implementation{Name: p.Build, Version: p.Version}
}

// declare returns the tool as tools/list shows it. It sets all four hints, since a client assumes the worst for a missing one.
func declare(tool *guard.Tool) *mcp.Tool {
	hints := tool.Annotations
	declared := &mcp.Tool{
		Name:        tool.Name,
		Title:       tool.Title,
		Description: tool.Description,
		InputSchema: tool.InputSchema,
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint:    hints.ReadOnly,
			DestructiveHint: &hints.Destructive,
			IdempotentHint:  hints.Idempotent,
			OpenWorldHint:   &hints.OpenWorld,
		},
	}
	if tool.OutputSchema != nil {
		declared.OutputSchema = tool.OutputSchema
	}
	return declared
}

// answer runs a call through the guard, and attaches the result to the call's exchange.
func (b *bridge) answer(ctx context.Context, tool *guard.Tool, call *mcp.CallToolRequest) guard.Result {
	exchange := ExchangeOf(call)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(exchange.ctx, cancel)
	defer stopWatching()

	revision := revisionOf(call)
	// In a modern revision the question is the reply. In an older one it is a message that precedes the reply.
	canSendQuestion := exchange.IsModern() || !exchange.ReplyOnly
	request := guard.Request{
		Arguments:     exchange.arguments,
		Caller:        exchange.Caller,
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
		request.Answer = b.ask(ctx, call.Session, result.Question)
		result = tool.Call(ctx, request)
	}
	reply.size = result.Size()
	reply.encode = func(out *bufio.Writer) { writeResult(out, result, revision) }
	exchange.attach(reply)
	return result
}

// recordUnknown audits calls of tools that do not exist. The SDK rejects them before they reach the guard.
func (b *bridge) recordUnknown(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		call, isCall := request.(*mcp.CallToolRequest)
		if isCall && !b.hasTool(call.Params.Name) {
			b.guarded.RecordUnknown(call.Params.Name, ExchangeOf(call).Caller)
		}
		return next(ctx, method, request)
	}
}

func (b *bridge) hasTool(name string) bool {
	return slices.ContainsFunc(b.guarded.Tools(), func(tool *guard.Tool) bool { return tool.Name == name })
}
