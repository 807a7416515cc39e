package serve

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Results are encoded by hand, piece by piece, as the client reads them. So a reply that
// waits takes no memory but that of the tool's own result. A bufio.Writer keeps its
// first error, and the transport finds it when it flushes.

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

// writeResult writes the members of the result of a call.
func writeResult(out *bufio.Writer, result guard.Result, revision string) {
	if question := result.Question; question != nil {
		out.WriteString(`"resultType":"input_required","inputRequests":`)
		writeJSON(out, mcp.InputRequestMap{approvalKey: form(question)})
		out.WriteString(`,"requestState":`)
		writeString(out, question.Nonce)
		return
	}
	out.WriteString(`"content":[`)
	writeContent(out, result, revision)
	out.WriteString("]")
	if result.Structured && revision >= structuredProtocol {
		out.WriteString(`,"structuredContent":`)
		out.WriteString(result.Text)
	}
	if result.IsError {
		out.WriteString(`,"isError":true`)
	}
	if revision >= ModernProtocol {
		out.WriteString(`,"resultType":"complete"`)
	}
}

func writeContent(out *bufio.Writer, result guard.Result, revision string) {
	switch media := result.Media; {
	case media == nil:
		out.WriteString(`{"type":"text","text":`)
		writeString(out, result.Text)
	case strings.HasPrefix(media.MIMEType, "image/"):
		out.WriteString(`{"type":"image",`)
		writeMedia(out, media, "data")
	case strings.HasPrefix(media.MIMEType, "audio/") && revision >= audioProtocol:
		out.WriteString(`{"type":"audio",`)
		writeMedia(out, media, "data")
	default:
		out.WriteString(`{"type":"resource","resource":{"uri":`)
		writeString(out, media.URI)
		out.WriteString(",")
		writeMedia(out, media, "blob")
		out.WriteString("}")
	}
	out.WriteString("}")
}

func writeMedia(out *bufio.Writer, media *guard.Media, dataKey string) {
	out.WriteString(`"mimeType":`)
	writeString(out, media.MIMEType)
	out.WriteString(`,"` + dataKey + `":"`)
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	_, _ = encoder.Write(media.Data)
	encoder.Close()
	out.WriteString(`"`)
}

func writeString(out *bufio.Writer, text string) {
	const pieceSize = 16 << 10
	var quoted []byte
	out.WriteString(`"`)
	for text != "" {
		piece := guard.Cut(text, pieceSize)
		text = text[len(piece):]
		quoted = fastjson.AppendEscape(quoted[:0], piece, 0)
		out.Write(quoted[1 : len(quoted)-1])
	}
	out.WriteString(`"`)
}

// writeJSON writes a small value of the server's own making, which always encodes.
func writeJSON[T any](out *bufio.Writer, value T) {
	encoded, _ := json.Marshal(value)
	out.Write(encoded)
}
