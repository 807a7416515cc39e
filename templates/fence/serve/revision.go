package serve

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Revisions are dates, so they compare as strings.
const (
	// ModernProtocol is the first revision with no sessions. In it, a server asks a question by returning it as the result.
	ModernProtocol = "2026-07-28"
	// lastSessionProtocol is the newest revision that initialize can agree on.
	lastSessionProtocol = "2025-11-25"
	// structuredProtocol is the first with a tool's title, outputSchema and structuredContent.
	structuredProtocol = "2025-06-18"
	// audioProtocol is the first with audio content, and with a message in a progress notification.
	audioProtocol = "2025-03-26"
)

var revisions = mcp.SupportedProtocolVersions()

// CheckRevision rejects a request in a revision that the server does not support.
func (m *Message) CheckRevision(revision string) *Rejection {
	if revision == "" || slices.Contains(revisions, revision) {
		return nil
	}
	rejection := m.Reject(mcp.CodeUnsupportedProtocolVersion, "unsupported protocol version")
	// Strings always encode.
	rejection.problem.Data, _ = json.Marshal(mcp.UnsupportedProtocolVersionData{Supported: revisions, Requested: cutEcho(revision)})
	return rejection
}

// negotiate rewrites the params of initialize, which the SDK keeps for the whole session. It replaces the
// revision that was asked for by the one that is agreed, and drops all that the server does not read.
func negotiate(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if params, isInitialize := request.GetParams().(*mcp.InitializeParams); isInitialize && params != nil {
			kept := mcp.InitializeParams{ProtocolVersion: params.ProtocolVersion, Capabilities: &mcp.ClientCapabilities{}}
			if kept.ProtocolVersion >= ModernProtocol || !slices.Contains(revisions, kept.ProtocolVersion) {
				kept.ProtocolVersion = lastSessionProtocol
			}
			if params.Capabilities != nil {
				kept.Capabilities.Elicitation = params.Capabilities.Elicitation
			}
			*params = kept
		}
		return next(ctx, method, request)
	}
}

// revisionOf returns the revision of a request: its own if it is modern, and otherwise its session's.
func revisionOf(request mcp.Request) string {
	if exchange := ExchangeOf(request); exchange.IsModern() {
		return exchange.Revision
	}
	// The SDK lets no other request through before initialize.
	return request.GetSession().(*mcp.ServerSession).InitializeParams().ProtocolVersion
}
