package remote

import (
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/serve"
)

const (
	versionHeader = "Mcp-Protocol-Version"
	sessionHeader = "Mcp-Session-Id"
	nameHeader    = "Mcp-Name"

	// lastBatchProtocol is the last revision with batches.
	lastBatchProtocol = "2025-03-26"
)

// acceptsEvents reports whether a reply may be an event stream, and whether it may be that or JSON.
// The protocol has clients accept both, but many name only one, or none.
func acceptsEvents(header http.Header) (events, acceptable bool) {
	accepted := listOf(header, "Accept")
	if len(accepted) == 0 {
		return true, true
	}
	for _, item := range accepted {
		mediaType, params, _ := mime.ParseMediaType(item) // a malformed item accepts nothing
		if quality, err := strconv.ParseFloat(params["q"], 64); err == nil && quality == 0 {
			continue
		}
		switch mediaType {
		case "text/event-stream", "text/*", "*/*":
			return true, true
		case "application/json", "application/*":
			acceptable = true
		}
	}
	return false, acceptable
}

// listOf returns the items of a header, whether they are on several lines or have commas between them.
func listOf(header http.Header, name string) (items []string) {
	for _, line := range header.Values(name) {
		for item := range strings.SplitSeq(line, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// normalize rewrites headers whose meaning is clear, but which the SDK would turn away.
func normalize(header http.Header) {
	header.Del("Last-Event-Id") // no stream can be resumed
	// A client that sets a header in two places sends its value twice. Different values stay, and are refused.
	for _, name := range []string{versionHeader, sessionHeader} {
		if values := slices.Compact(listOf(header, name)); len(values) > 0 {
			header.Set(name, strings.Join(values, ", "))
		}
	}
	if name, wasEncoded := decodeBase64Header(header.Get(nameHeader)); wasEncoded {
		header.Set(nameHeader, name)
	}
}

// decodeBase64Header decodes a header value of the form "=?base64?...?=", and reports whether it had that form.
func decodeBase64Header(value string) (string, bool) {
	encoded, hasPrefix := strings.CutPrefix(value, "=?base64?")
	encoded, hasSuffix := strings.CutSuffix(encoded, "?=")
	if !hasPrefix || !hasSuffix {
		return "", false
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	return string(decoded), err == nil
}

// checkHeaders makes the checks that the SDK leaves out, or answers with another error than the protocol's.
func checkHeaders(header http.Header, message *serve.Message) *serve.Rejection {
	revision := header.Get(versionHeader)
	if message.Revision != "" && message.Revision != revision {
		text := fmt.Sprintf("the %s header is %q, but the request's _meta has %.100q", versionHeader, revision, message.Revision)
		return message.Reject(mcp.CodeHeaderMismatch, text)
	}
	if rejection := message.CheckRevision(revision); rejection != nil {
		return rejection
	}
	modern := revision >= serve.ModernProtocol
	switch {
	case modern && message.Response != nil:
		return message.Reject(jsonrpc.CodeInvalidRequest, "a client sends no responses in revision "+revision)
	case !modern && !message.OpensSession() && header.Get(sessionHeader) == "":
		return message.Reject(jsonrpc.CodeInvalidRequest, noSession)
	}
	return nil
}

const noSession = "the " + sessionHeader + " header is missing: send initialize first"

// checkBatch turns away a batch that is outside a session, or in a revision that has none.
func checkBatch(header http.Header) *serve.Rejection {
	var unidentified serve.Message
	switch {
	case header.Get(versionHeader) > lastBatchProtocol:
		return unidentified.Reject(jsonrpc.CodeInvalidRequest, "revisions after "+lastBatchProtocol+" have no batches")
	case header.Get(sessionHeader) == "":
		return unidentified.Reject(jsonrpc.CodeInvalidRequest, noSession)
	}
	return nil
}
