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

// This file writes a tool's result straight to the output, a piece at a time, in place of the SDK's
// marshalers. That keeps the server's memory bound: a reply that the client is slow to read holds
// only the tool's own result, and no encoded copy of it.
//
// Write errors are not checked here. A bufio.Writer keeps the first one, and the transport gets it from Flush.

// writeResult writes the members of the result of a call.
func writeResult(out *bufio.Writer, result guard.Result, revision string) {
	if question := result.Question; question != nil {
		out.WriteString(`"resultType":"input_required","inputRequests":`)
		writeJSON(out, mcp.InputRequestMap{approvalKey: approvalForm(question)})
		out.WriteString(`,"requestState":`)
		writeString(out, question.Nonce)
		return
	}
	if result.Relayed != nil {
		writeRelayed(out, result, revision)
	} else {
		out.WriteString(`"content":[`)
		writeContent(out, result, revision)
		out.WriteString("]")
	}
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
	media := result.Media
	switch {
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

// writeString writes a JSON string. It escapes a piece at a time, so that its memory does not grow with the text.
func writeString(out *bufio.Writer, text string) {
	const pieceSize = 16 << 10
	// Escapes add less than a quarter to most text, so the buffer seldom has to grow.
	quoted := make([]byte, 0, min(len(text), pieceSize)*5/4+len(`""`))
	out.WriteString(`"`)
	for text != "" {
		piece := guard.Cut(text, pieceSize)
		text = text[len(piece):]
		quoted = fastjson.AppendEscape(quoted[:0], piece, 0)
		withoutQuotes := quoted[1 : len(quoted)-1]
		out.Write(withoutQuotes)
	}
	out.WriteString(`"`)
}

// writeJSON writes a small value that the server built itself, so encoding it cannot fail.
func writeJSON[T any](out *bufio.Writer, value T) {
	encoded, _ := json.Marshal(value)
	out.Write(encoded)
}
