package serve

import (
	"bufio"
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// remainder is what the SDK is given of a result whose large members are attached to the exchange.
type remainder struct {
	mcp.ResultBase
	*mcp.Cacheable
	ResultType string `json:"resultType,omitempty"`
	NextCursor string `json:"nextCursor,omitempty"`
}

// setResultsAside takes from each result whatever may be large.
func setResultsAside(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if err != nil {
			return nil, err
		}
		exchange := ExchangeOf(request)
		switch result := result.(type) {
		case *mcp.CallToolResult:
			return &remainder{}, nil // the bridge has attached all of it
		case *mcp.ListToolsResult:
			revision := revisionOf(request)
			exchange.attach(attachment{encode: func(out *bufio.Writer) { writeTools(out, result.Tools, revision) }})
			rest := &remainder{NextCursor: result.NextCursor}
			if exchange.IsModern() {
				rest.ResultType = "complete"
				rest.Cacheable = &result.Cacheable
			}
			return rest, nil
		case *mcp.InitializeResult:
			exchange.attachInstructions(result.Instructions)
			result.Instructions = ""
		case *mcp.DiscoverResult:
			exchange.attachInstructions(result.Instructions)
			result.Instructions = ""
		}
		return result, nil
	}
}

func (e *Exchange) attachInstructions(text string) {
	if text == "" {
		return
	}
	e.attach(attachment{encode: func(out *bufio.Writer) {
		out.WriteString(`"instructions":`)
		writeString(out, text)
	}})
}

func writeTools(out *bufio.Writer, tools []*mcp.Tool, revision string) {
	out.WriteString(`"tools":[`)
	for i, tool := range tools {
		if i > 0 {
			out.WriteString(",")
		}
		if revision < structuredProtocol {
			tool = inOlderRevision(*tool)
		}
		writeJSON(out, tool)
	}
	out.WriteString("]")
}

// inOlderRevision drops the output schema, and moves the title to where it was at first.
// The hints stay even in 2024-11-05, which allows members that it does not know.
func inOlderRevision(tool mcp.Tool) *mcp.Tool {
	hints := *tool.Annotations
	hints.Title = tool.Title
	tool.Annotations = &hints
	tool.Title = ""
	tool.OutputSchema = nil
	return &tool
}
