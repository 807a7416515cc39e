package serve

import (
	"bufio"
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// strippedResult is the result that the SDK encodes, once the large members have been moved to the exchange.
type strippedResult struct {
	mcp.ResultBase
	*mcp.Cacheable
	ResultType string `json:"resultType,omitempty"`
	NextCursor string `json:"nextCursor,omitempty"`
}

// setResultsAside moves the members of a result that may be large to the exchange's attachment.
func setResultsAside(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if err != nil {
			return nil, err
		}
		exchange := ExchangeOf(request)
		switch result := result.(type) {
		case *mcp.CallToolResult:
			// The bridge has attached all but _meta, to which the SDK may add.
			return &strippedResult{ResultBase: mcp.ResultBase{Meta: result.Meta}}, nil
		case *mcp.ListToolsResult:
			revision := revisionOf(request)
			exchange.attach(attachment{encode: func(out *bufio.Writer) { writeTools(out, result.Tools, revision) }})
			rest := &strippedResult{NextCursor: result.NextCursor}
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

// inOlderRevision returns the tool for a revision before structuredProtocol: it has no output schema, and
// its title is an annotation. The hints stay even in 2024-11-05, which allows members that it does not know.
func inOlderRevision(tool mcp.Tool) *mcp.Tool {
	hints := *tool.Annotations
	hints.Title = tool.Title
	tool.Annotations = &hints
	tool.Title = ""
	tool.OutputSchema = nil
	return &tool
}
