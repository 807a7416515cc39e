package serve

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// flatResult is a text result on the wire. The SDK's own type nests custom
// marshalers, and each of them has the whole text scanned again.
type flatResult struct {
	mcp.ResultBase
	Content    [1]flatText `json:"content"`
	IsError    bool        `json:"isError,omitempty"`
	ResultType string      `json:"resultType,omitempty"`
}

type flatText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func flatten(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		replied, ok := result.(*mcp.CallToolResult)
		if err != nil || !ok || len(replied.Content) != 1 || replied.StructuredContent != nil {
			return result, err
		}
		text, ok := replied.Content[0].(*mcp.TextContent)
		if !ok {
			return result, nil
		}
		flat := &flatResult{Content: [1]flatText{{"text", text.Text}}, IsError: replied.IsError}
		if request.(*mcp.CallToolRequest).ProtocolVersion() >= ModernProtocol {
			flat.ResultType = "complete"
		}
		return flat, nil
	}
}
