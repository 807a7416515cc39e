package serve

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Exchange holds one request while it is handled, and then its reply. The tool's arguments and
// its result stay in the Exchange and never pass through the SDK, which would copy them several
// times. The transport must close it once the reply is written or abandoned.
type Exchange struct {
	*Message
	// Caller sent this message. A handler's context cannot say who did: in a
	// session it descends from the first request, whose token may have had other scopes.
	Caller guard.Caller
	// ReplyOnly marks a client that can be sent neither progress nor a question before the reply.
	ReplyOnly bool

	// ctx is done once nobody waits for the reply.
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	reply    attachment
	releases []func()
	closed   bool
}

// attachment is the part of a result that the SDK is not given.
type attachment struct {
	// encode writes members of the result object.
	encode func(out *bufio.Writer)
	// size is the length of the tool's text and media, before they are encoded.
	size int
	// neededScopes holds the tool's scopes if the call was refused because its token lacks one of them.
	neededScopes []string
}

// NewExchange returns an exchange whose call is cancelled when ctx is done.
func NewExchange(ctx context.Context, message *Message, caller guard.Caller) *Exchange {
	exchange := &Exchange{Message: message, Caller: caller}
	exchange.ctx, exchange.cancel = context.WithCancel(ctx)
	return exchange
}

const exchangeKey = "exchange"

// TokenInfo wraps the exchange in an auth.TokenInfo, the only value that the SDK passes from every transport to a handler.
func (e *Exchange) TokenInfo() *auth.TokenInfo {
	return &auth.TokenInfo{UserID: e.Caller.User(), Extra: map[string]any{exchangeKey: e}}
}

// ExchangeOf returns the exchange of a request. It panics if there is none, so that no request runs without a known caller.
func ExchangeOf(request mcp.Request) *Exchange {
	return request.GetExtra().TokenInfo.Extra[exchangeKey].(*Exchange)
}

// Close cancels the call if it still runs, and returns its reply's memory to the guard's budget.
func (e *Exchange) Close() {
	e.cancel()
	e.mu.Lock()
	releases := e.releases
	e.releases = nil
	e.reply = attachment{}
	e.closed = true
	e.mu.Unlock()
	for _, release := range releases {
		release()
	}
}

// whileAwaited returns a context that also ends once nobody waits for the reply.
func (e *Exchange) whileAwaited(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stopWatching := context.AfterFunc(e.ctx, cancel)
	return ctx, func() {
		stopWatching()
		cancel()
	}
}

// afterDelivery calls release when the exchange is closed, or at once if it has been.
func (e *Exchange) afterDelivery(release func()) {
	e.mu.Lock()
	closed := e.closed
	if !closed {
		e.releases = append(e.releases, release)
	}
	e.mu.Unlock()
	if closed {
		release()
	}
}

func (e *Exchange) attach(reply attachment) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.reply = reply
	}
}

func (e *Exchange) attached() attachment {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.reply
}

// NeededScopes returns the tool's scopes if the call was refused because its token lacks one of them.
func (e *Exchange) NeededScopes() []string { return e.attached().neededScopes }

// Encode writes the SDK's response, with the attachment inserted into its result. jsonrpc.EncodeMessage
// would hold the whole reply in memory, outside the budget for replies. BenchmarkEncode compares the two.
func (e *Exchange) Encode(out *bufio.Writer, response *jsonrpc.Response) {
	if response.Error != nil {
		e.rejectionFor(response.Error).Encode(out)
		return
	}
	out.WriteString(`{"jsonrpc":"2.0","id":`)
	out.Write(e.id)
	out.WriteString(`,"result":{`)
	rest := bytes.TrimPrefix(response.Result, []byte("{"))
	if encode := e.attached().encode; encode != nil {
		encode(out)
		if string(rest) != "}" {
			out.WriteString(",")
		}
	}
	out.Write(rest)
	out.WriteString("}")
}

// rejectionFor converts an error of the SDK. One without a JSON-RPC code is reported as an invalid request.
func (e *Exchange) rejectionFor(err error) *Rejection {
	rejection := e.Reject(jsonrpc.CodeInvalidRequest, err.Error())
	if problem, hasCode := errors.AsType[*jsonrpc.Error](err); hasCode && problem.Code != 0 {
		rejection.problem.Code = problem.Code
		rejection.problem.Data = problem.Data
	}
	return rejection
}
