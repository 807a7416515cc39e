package serve

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ModernProtocol is the first revision with no sessions, in which a server asks by returning.
const ModernProtocol = "2026-07-28"

// bridge puts guarded tools on an MCP server.
type bridge struct {
	guarded  *guard.Guard
	identify func(*mcp.RequestExtra) guard.Caller
	// listening is done once no answer to a question can arrive.
	listening context.Context
}

func (b *bridge) server(p *policy.Policy) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: p.Build, Version: p.Version}, &mcp.ServerOptions{
		Instructions: p.Instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range b.guarded.Tools() {
		// The raw AddTool leaves the arguments untouched for the guard's strict parse.
		server.AddTool(declare(tool), func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return b.call(ctx, tool, call), nil
		})
	}
	server.AddReceivingMiddleware(b.recordUnknown, flatten)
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

func (b *bridge) call(ctx context.Context, tool *guard.Tool, call *mcp.CallToolRequest) *mcp.CallToolResult {
	request := guard.Request{
		Arguments: call.Params.Arguments, Caller: b.identify(call.Extra),
		CanAsk: canAsk(call), Answer: answerIn(call.Params),
	}
	if token := call.Params.GetProgressToken(); token != nil {
		request.Progress = func(done int, message string) {
			// Progress is a courtesy: a client that has gone shows in the reply.
			_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(done), Message: message})
		}
	}
	result := tool.Call(ctx, request)
	if result.Question != nil && call.ProtocolVersion() < ModernProtocol {
		request.Answer = b.ask(ctx, call.Session, result.Question)
		result = tool.Call(ctx, request)
	}
	return reply(result)
}

func reply(result guard.Result) *mcp.CallToolResult {
	if question := result.Question; question != nil {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{approvalKey: form(question)}, RequestState: question.Nonce}
	}
	replied := &mcp.CallToolResult{IsError: result.IsError, Content: []mcp.Content{content(result)}}
	if result.Structured {
		replied.StructuredContent = json.RawMessage(result.Text)
	}
	return replied
}

func content(result guard.Result) mcp.Content {
	switch media := result.Media; {
	case media == nil:
		return &mcp.TextContent{Text: result.Text}
	case strings.HasPrefix(media.MIMEType, "image/"):
		return &mcp.ImageContent{MIMEType: media.MIMEType, Data: media.Data}
	case strings.HasPrefix(media.MIMEType, "audio/"):
		return &mcp.AudioContent{MIMEType: media.MIMEType, Data: media.Data}
	default:
		return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: media.URI, MIMEType: media.MIMEType, Blob: media.Data}}
	}
}

// recordUnknown audits the calls that the SDK turns away before any tool.
func (b *bridge) recordUnknown(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		call, isCall := request.(*mcp.CallToolRequest)
		if isCall && !slices.ContainsFunc(b.guarded.Tools(), func(t *guard.Tool) bool { return t.Name == call.Params.Name }) {
			b.guarded.RecordUnknown(call.Params.Name, b.identify(call.Extra))
		}
		return next(ctx, method, request)
	}
}
