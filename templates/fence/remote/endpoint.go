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
	server    *mcp.Server
	stateful  http.Handler
	stateless http.Handler
	// shared takes the place of stateful if the policy has a state block. Otherwise it is nil.
	shared  *sharedSessions
	gate    *gate
	maxBody int64
	budget  *requestBudget
	sender  *sender
	// serving is done once the server starts to stop.
	serving context.Context
	// streams is a semaphore for the standing streams. It is nil unless older clients can subscribe to resources.
	streams chan struct{}
	// renewSubscriptions is nil if streams is.
	renewSubscriptions serve.RenewSubscriptions
}

// newEndpoint returns an endpoint that starts to stop when ctx is done.
func newEndpoint(ctx context.Context, remote serve.Remote, gate *gate, b bounds) *endpoint {
	limits := remote.Policy.Limits
	othersWait := func() bool { return remote.Guard.RepliesAreWaiting() || ctx.Err() != nil }
	e := &endpoint{
		server:  remote.Server,
		gate:    gate,
		serving: ctx,
		maxBody: cmp.Or(int64(limits.MaxRequest), mcp.DefaultMaxRequestBodyBytes),
		budget:  newRequestBudget(limits.Concurrency, b.memoryTime),
		sender:  &sender{bounds: b, othersWait: othersWait},
	}
	if remote.Policy.HTTP.OIDC == nil {
		b.sessionsPerUser = b.sessions // everyone is the same user
	}
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return e.server }, &mcp.StreamableHTTPOptions{
			Stateless:      stateless,
			SessionTimeout: b.sessionTime,
			// hostRules.protect has checked Host, and knows the proxy's name.
			DisableLocalhostProtection: true,
		})
	}
	e.stateless = handler(true)
	if remote.Replicas != nil {
		e.shared = newSharedSessions(remote, b)
		return e
	}
	e.server.AddReceivingMiddleware(newSessions(b).track)
	e.stateful = handler(false)
	if remote.RenewSubscriptions != nil {
		e.renewSubscriptions = remote.RenewSubscriptions
		e.streams = make(chan struct{}, b.streams)
	}
	return e
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, caller guard.Caller) {
	switch {
	case r.Method == http.MethodPost:
		e.post(w, r, caller)
	case r.Method == http.MethodDelete:
		e.endSession(w, r, caller)
	case r.Method == http.MethodGet && e.streams != nil && r.Header.Get(sessionHeader) != "":
		e.stream(w, r, caller)
	default:
		// Without subscriptions a standing stream would carry nothing, and hold a connection.
		w.Header().Set("Allow", "POST, DELETE")
		http.Error(w, "send MCP messages with POST", http.StatusMethodNotAllowed)
	}
}

func (e *endpoint) endSession(w http.ResponseWriter, r *http.Request, caller guard.Caller) {
	normalize(r.Header)
	if e.shared != nil {
		e.shared.end(w, r, caller)
		return
	}
	r.Header.Del(versionHeader) // a session ends the same way in every revision
	callSDK(e.stateful, w, r, &auth.TokenInfo{UserID: caller.User()})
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
	memory := &reservation{budget: e.budget}
	defer memory.release()
	body, ok := readBody(w, r, limit, memory)
	if !ok {
		return
	}

	post := &post{
		request: r,
		caller:  caller,
		memory:  memory,
		reply:   &reply{w: w, events: events, sender: e.sender},
	}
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
	memory  *reservation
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
	case !p.memory.reserve(p.request.Context(), int64(message.Weight)):
		p.reply.refuse(tooBusy)
		return
	}

	inner := p.request.Clone(p.request.Context())
	inner.Header.Set("Accept", "application/json, text/event-stream")
	if message.OpensSession() {
		inner.Header.Del(versionHeader) // the body has the revision that is asked for
	}
	modern := inner.Header.Get(versionHeader) >= serve.ModernProtocol
	if modern && !message.IsCall() {
		// Without a session there is no call that a notification could cancel.
		return
	}
	if message.Request != nil {
		data, _ = jsonrpc.EncodeMessage(message.Request) // it was decoded from valid JSON
	}
	if message.Response != nil && message.Response.Error == nil && e.gate.guard.ServesByRole() {
		data = answerWithView(message, e.gate.guard.ViewID(p.caller))
	}
	inner.Body = io.NopCloser(bytes.NewReader(data))

	// The call ends when its client disconnects, since no stream can be resumed.
	ctx, cancel := context.WithCancel(p.request.Context())
	defer cancel()
	exchange := serve.NewExchange(ctx, message, p.caller)
	defer exchange.Close()
	exchange.ReplyOnly = !p.reply.events
	relay := &relay{post: p, gate: e.gate, exchange: exchange, header: http.Header{}, status: http.StatusOK}
	switch {
	case modern:
		callSDK(e.stateless, relay, inner, exchange.TokenInfo())
	case e.shared != nil:
		e.shared.handle(relay, inner, cancel)
	default:
		callSDK(e.stateful, relay, inner, exchange.TokenInfo())
	}
	relay.finish()
}

// answerWithView returns a client's answer with the view of its sender, which the SDK would not tell the waiting call.
func answerWithView(message *serve.Message, view string) json.RawMessage {
	// Both hold only plain values, which can always be encoded.
	result, _ := json.Marshal(serve.ApprovalAnswer(message.Approves(), view))
	data, _ := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: message.Response.ID, Result: result})
	return data
}

// close ends every session, and returns when no call is running.
func (e *endpoint) close() {
	for session := range e.server.Sessions() {
		_ = session.Close() // nobody is left to tell
	}
}

// callSDK passes a request and its checked caller to the SDK, which binds a session to the caller's
// UserID. The SDK takes a caller only from its own middleware, which needs an Authorization header.
// That header gets a dummy value, which also keeps the real token from going any further.
func callSDK(handler http.Handler, w http.ResponseWriter, r *http.Request, info *auth.TokenInfo) {
	r.Header.Set("Authorization", "Bearer checked")
	checked := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) { return info, nil }
	withCaller := auth.RequireBearerToken(checked, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})
	withCaller(handler).ServeHTTP(w, r)
}
