package serve

import (
	"bufio"
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// bridge puts guarded tools on an MCP server.
type bridge struct {
	guarded *guard.Guard
	// listening is done once no answer to a question can arrive.
	listening context.Context
	// countQuestions is told of each question to an older client, with 1 when it is put
	// and with -1 when it is closed. It may be nil.
	countQuestions func(change int)
}

func (b *bridge) server(p *policy.Policy) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: p.Build, Version: p.Version}, &mcp.ServerOptions{
		Instructions: p.Instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range b.guarded.Tools() {
		// The raw AddTool validates nothing, and leaves that to the guard's strict parse.
		server.AddTool(declare(tool), func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			b.answer(ctx, tool, call)
			return &mcp.CallToolResult{}, nil
		})
	}
	server.AddReceivingMiddleware(negotiate, b.recordUnknown, setResultsAside)
	return server
}

// declare sends all four hints, since a client assumes the worst of one that is missing.
func declare(tool *guard.Tool) *mcp.Tool {
	hints := tool.Annotations
	declared := &mcp.Tool{
		Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: tool.InputSchema,
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: hints.ReadOnly, DestructiveHint: &hints.Destructive,
			IdempotentHint: hints.Idempotent, OpenWorldHint: &hints.OpenWorld,
		},
	}
	if tool.OutputSchema != nil {
		declared.OutputSchema = tool.OutputSchema
	}
	return declared
}

// answer attaches the result of a call to its exchange.
func (b *bridge) answer(ctx context.Context, tool *guard.Tool, call *mcp.CallToolRequest) {
	exchange := ExchangeOf(call)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(exchange.wanted, cancel)()

	revision := revisionOf(call)
	request := guard.Request{
		Arguments:     exchange.arguments,
		Caller:        exchange.Caller,
		CanAsk:        canAsk(call) && (exchange.IsModern() || !exchange.ReplyOnly),
		Answer:        answerIn(call.Params),
		AfterDelivery: exchange.afterDelivery,
	}
	var reply attachment
	if tool.LacksScopes(exchange.Caller) {
		// The refusal has an HTTP status of its own, so no progress may go before it.
		reply.neededScopes = tool.Scopes()
	} else if wantsProgress(call) && !exchange.ReplyOnly {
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
	reply.size = len(result.Text)
	if result.Media != nil {
		reply.size += len(result.Media.Data)
	}
	reply.encode = func(out *bufio.Writer) { writeResult(out, result, revision) }
	exchange.attach(reply)
}

// recordUnknown audits the calls that the SDK turns away before any tool.
func (b *bridge) recordUnknown(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		call, isCall := request.(*mcp.CallToolRequest)
		if isCall && !slices.ContainsFunc(b.guarded.Tools(), func(t *guard.Tool) bool { return t.Name == call.Params.Name }) {
			b.guarded.RecordUnknown(call.Params.Name, ExchangeOf(call).Caller)
		}
		return next(ctx, method, request)
	}
}
