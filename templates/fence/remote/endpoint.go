package remote

import (
	"cmp"
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// endpoint is one MCP server behind two handlers: the SDK's stateful one rejects
// the modern revision, and its stateless one cannot ask an older client for approval.
type endpoint struct {
	server              *mcp.Server
	stateful, stateless http.Handler
	maxBody             int64
	turns               turns
}

func newEndpoint(remote serve.Remote, b bounds) *endpoint {
	limits := remote.Policy.Limits
	e := &endpoint{
		server:  remote.NewServer(func(extra *mcp.RequestExtra) guard.Caller { return senderOf(extra).caller }),
		maxBody: cmp.Or(int64(limits.MaxRequest), mcp.DefaultMaxRequestBodyBytes),
		turns:   turns{make(chan struct{}, max(limits.Concurrency, 1)), b.turnTime},
	}
	if remote.Policy.HTTP.OIDC == nil {
		b.sessionsPerUser = b.sessions // everyone is the same user
	}
	e.server.AddReceivingMiddleware(newSessions(b).track, cancelOnDisconnect)
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return e.server }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: b.sessionTime, MaxRequestBodyBytes: e.maxBody,
			// site.protect has checked Host, and knows the proxy's name.
			DisableLocalhostProtection: true,
		})
	}
	e.stateful, e.stateless = handler(false), handler(true)
	return e
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, caller guard.Caller) {
	// The server speaks only within a call, so it offers no standing stream: one
	// would carry nothing, hold a connection, and outlive its token.
	if r.Method != http.MethodPost && r.Method != http.MethodDelete {
		w.Header().Set("Allow", "POST, DELETE")
		http.Error(w, "send MCP messages with POST", http.StatusMethodNotAllowed)
		return
	}
	handler, limit := e.stateful, e.maxBody
	if r.Header.Get("Mcp-Protocol-Version") >= serve.ModernProtocol {
		handler = e.stateless
	} else if r.Header.Get("Mcp-Session-Id") == "" {
		limit = min(limit, smallBody) // a session keeps its first message for life
	}
	w.Header().Set("X-Accel-Buffering", "no") // a question held back by a proxy is never answered
	e.turns.serve(w, r, limit, withSender(r, caller, handler))
}

// close returns when no call is running.
func (e *endpoint) close() {
	for session := range e.server.Sessions() {
		_ = session.Close() // nobody is left to tell
	}
}

// sender is where a message came from. A handler's context cannot say: in a
// session it descends from the first request, whose token may have had other scopes.
type sender struct {
	caller guard.Caller
	// request is done when the client has gone.
	request context.Context
}

const senderKey = "sender"

// withSender hands a checked caller to the SDK, which binds a session to its
// UserID. The SDK takes one only from its own middleware, which wants a header;
// the stand-in also keeps the real token from going any further.
func withSender(r *http.Request, caller guard.Caller, next http.Handler) http.Handler {
	r.Header.Set("Authorization", "Bearer checked")
	info := &auth.TokenInfo{UserID: caller.User(), Extra: map[string]any{senderKey: sender{caller, r.Context()}}}
	checked := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) { return info, nil }
	return auth.RequireBearerToken(checked, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(next)
}

// senderOf has no fallback: every message has passed withSender, and none may run as nobody.
func senderOf(extra *mcp.RequestExtra) sender { return extra.TokenInfo.Extra[senderKey].(sender) }

// cancelOnDisconnect ends a call whose reply cannot be delivered, as no stream
// can be resumed. The SDK's own option covers only the modern revision.
func cancelOnDisconnect(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		call, isCall := request.(*mcp.CallToolRequest)
		if !isCall {
			return next(ctx, method, request)
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(senderOf(call.Extra).request, cancel)()
		return next(ctx, method, request)
	}
}
