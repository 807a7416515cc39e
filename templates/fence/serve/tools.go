package serve

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// declareAll returns the tools as tools/list shows them. It sorts them by name.
func declareAll(tools []*guard.Tool) []*mcp.Tool {
	declared := make([]*mcp.Tool, len(tools))
	for i, tool := range tools {
		declared[i] = declare(tool)
	}
	slices.SortFunc(declared, func(a, b *mcp.Tool) int { return strings.Compare(a.Name, b.Name) })
	return declared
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

// listTools puts the caller's own tools in the SDK's answer to tools/list, all on one page.
func (b *bridge) listTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		list, isList := result.(*mcp.ListToolsResult)
		if err != nil || !isList {
			return result, err
		}
		tools, _ := b.guarded.ToolsFor(ExchangeOf(request).Caller) // A caller who is refused has none.
		list.Tools = declareAll(tools)
		if b.guarded.ServesByRole() {
			list.CacheScope = "private"
		}
		return list, nil
	}
}

// callTool answers a call with the caller's tool of that name. It audits and rejects a call to a tool that is not listed to the caller.
func (b *bridge) callTool(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		call, isCall := request.(*mcp.CallToolRequest)
		if !isCall {
			return next(ctx, method, request)
		}
		name := call.Params.Name
		exchange := ExchangeOf(call)
		tools, _ := b.guarded.ToolsFor(exchange.Caller) // A caller who is refused has none.
		found := slices.IndexFunc(tools, func(tool *guard.Tool) bool { return tool.Name == name })
		if found < 0 {
			b.guarded.RecordUnknown(ctx, name, guard.Request{Caller: exchange.Caller, TraceParent: traceParentOf(call)})
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", name)}
		}
		result := b.answer(ctx, tools[found], call)
		return &mcp.CallToolResult{Meta: metaOf(result)}, nil
	}
}
