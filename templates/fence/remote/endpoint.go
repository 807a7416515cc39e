package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// endpoint is one MCP server behind two handlers: the SDK's stateful one rejects
// the modern revision, and its stateless one cannot ask an older client for approval.
type endpoint struct {
	server              *mcp.Server
	stateful, stateless http.Handler
	gate                *gate
	maxBody             int64
	turns               *turns
	readers             *readers
}

// newEndpoint returns an endpoint that starts to stop when ctx is done.
func newEndpoint(ctx context.Context, remote serve.Remote, gate *gate, b bounds) *endpoint {
	limits := remote.Policy.Limits
	e := &endpoint{
		server:  remote.Server,
		gate:    gate,
		maxBody: cmp.Or(int64(limits.MaxRequest), mcp.DefaultMaxRequestBodyBytes),
		turns:   newTurns(limits.Concurrency, b.turnTime),
		readers: &readers{bounds: b, othersWait: func() bool { return remote.Guard.RepliesAreWaiting() || ctx.Err() != nil }},
	}
	if remote.Policy.HTTP.OIDC == nil {
		b.sessionsPerUser = b.sessions // everyone is the same user
	}
	e.server.AddReceivingMiddleware(newSessions(b).track)
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return e.server }, &mcp.StreamableHTTPOptions{
			Stateless:      stateless,
			SessionTimeout: b.sessionTime,
			// site.protect has checked Host, and knows the proxy's name.
			DisableLocalhostProtection: true,
		})
	}
	e.stateful = handler(false)
	e.stateless = handler(true)
	return e
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, caller guard.Caller) {
	switch r.Method {
	case http.MethodPost:
		e.post(w, r, caller)
	case http.MethodDelete:
		r.Header.Del(versionHeader) // a session ends the same way in every revision
		callSDK(e.stateful, w, r, &auth.TokenInfo{UserID: caller.User()})
	default:
		// The server speaks only within a call, so it offers no standing stream: one
		// would carry nothing, hold a connection, and outlive its token.
		w.Header().Set("Allow", "POST, DELETE")
		http.Error(w, "send MCP messages with POST", http.StatusMethodNotAllowed)
	}
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request, caller guard.Caller) {
	events, acceptable := acceptsEvents(r.Header)
	if !acceptable {
		refuse(w, http.StatusNotAcceptable, "Accept must allow text/event-stream or application/json")
		return
	}
	normalize(r.Header)
	limit := e.maxBody
	if r.Header.Get(versionHeader) < serve.ModernProtocol && r.Header.Get(sessionHeader) == "" {
		limit = min(limit, smallBody) // a session keeps its first message for life
	}
	turn := &turn{turns: e.turns}
	defer turn.end()
	body, ok := readBody(w, r, limit, turn)
	if !ok {
		return
	}

	post := &post{request: r, caller: caller, turn: turn, reply: &reply{w: w, events: events, readers: e.readers}}
	messages, isBatch, rejection := serve.Split(body)
	if rejection == nil && isBatch {
		rejection = checkBatch(r.Header)
	}
	if rejection != nil {
		post.reply.send(http.StatusBadRequest, rejection.Encode)
		return
	}
	post.reply.batch = isBatch
	// The messages of a batch run one after another, so that one reply at a time is in memory.
	for _, data := range messages {
		if post.reply.ended || r.Context().Err() != nil {
			return
		}
		e.handle(post, data)
	}
	post.reply.finish()
}

// post is one POST request.
type post struct {
	request *http.Request
	caller  guard.Caller
	turn    *turn
	reply   *reply
}

// handle answers one message of a POST.
func (e *endpoint) handle(p *post, data json.RawMessage) {
	message, rejection := serve.Decode(data)
	if rejection == nil {
		rejection = checkHeaders(p.request.Header, message)
	}
	switch {
	case rejection != nil:
		p.reply.send(http.StatusBadRequest, rejection.Encode)
		return
	case message.OpensSession() && len(data) > smallBody:
		p.reply.refuse(func(w http.ResponseWriter) { tooLarge(w, smallBody) })
		return
	case !p.turn.cover(p.request.Context(), int64(message.Weight)):
		p.reply.refuse(tooBusy)
		return
	}

	inner := p.request.Clone(p.request.Context())
	inner.Header.Set("Accept", "application/json, text/event-stream")
	handler := e.stateful
	if message.OpensSession() {
		inner.Header.Del(versionHeader) // the body has the revision that is asked for
	} else if inner.Header.Get(versionHeader) >= serve.ModernProtocol {
		handler = e.stateless
		if !message.IsCall() {
			return // without a session, nothing can come of it
		}
	}
	if message.Request != nil {
		data, _ = jsonrpc.EncodeMessage(message.Request) // it was decoded from valid JSON
	}
	inner.Body = io.NopCloser(bytes.NewReader(data))

	// The call ends when its client disconnects, since no stream can be resumed.
	exchange := serve.NewExchange(p.request.Context(), message, p.caller)
	defer exchange.Close()
	exchange.ReplyOnly = !p.reply.events
	relay := &relay{post: p, gate: e.gate, exchange: exchange, header: http.Header{}, status: http.StatusOK}
	callSDK(handler, relay, inner, exchange.TokenInfo())
	relay.finish()
}

// close returns when no call is running.
func (e *endpoint) close() {
	for session := range e.server.Sessions() {
		_ = session.Close() // nobody is left to tell
	}
}

// callSDK hands a checked caller to the SDK, which binds a session to its
// UserID. The SDK takes one only from its own middleware, which wants a header;
// the stand-in also keeps the real token from going any further.
func callSDK(handler http.Handler, w http.ResponseWriter, r *http.Request, info *auth.TokenInfo) {
	r.Header.Set("Authorization", "Bearer checked")
	checked := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) { return info, nil }
	auth.RequireBearerToken(checked, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(handler).ServeHTTP(w, r)
}
