package serve

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// A result is written flat, with none of the SDK's nested marshalers, and piece by piece as the
// client reads it. So a reply that waits takes no memory but that of the tool's own result.
// A bufio.Writer keeps its first error, and the transport finds it when it flushes.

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
