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

// Exchange is one message on its way from a transport to the bridge, and its reply on
// the way back. It carries the large parts of both past the SDK, which would copy them
// many times over. The transport must close it once the reply is written or abandoned.
type Exchange struct {
	*Message
	// Caller sent this message. A handler's context cannot say who did: in a
	// session it descends from the first request, whose token may have had other scopes.
	Caller guard.Caller
	// ReplyOnly marks a client that can be sent neither progress nor a question before the reply.
	ReplyOnly bool

	// wanted is done once nobody waits for the reply.
	wanted  context.Context
	abandon context.CancelFunc

	mu       sync.Mutex
	reply    attachment
	releases []func()
	closed   bool
}

// attachment is the part of a result that the SDK is not given.
type attachment struct {
	// encode writes members of the result object.
	encode func(out *bufio.Writer)
	// size is about that of a tool's text or media.
	size int
	// neededScopes is set if the result refuses a token that lacks some of them.
	neededScopes []string
}

// NewExchange returns an exchange whose call is cancelled when ctx is done.
func NewExchange(ctx context.Context, message *Message, caller guard.Caller) *Exchange {
	exchange := &Exchange{Message: message, Caller: caller}
	exchange.wanted, exchange.abandon = context.WithCancel(ctx)
	return exchange
}

const exchangeKey = "exchange"

// TokenInfo wraps the exchange in the one value that the SDK hands from any transport to a handler.
func (e *Exchange) TokenInfo() *auth.TokenInfo {
	return &auth.TokenInfo{UserID: e.Caller.User(), Extra: map[string]any{exchangeKey: e}}
}

// ExchangeOf has no fallback: every request comes with an exchange, and none may run as nobody.
func ExchangeOf(request mcp.Request) *Exchange {
	return request.GetExtra().TokenInfo.Extra[exchangeKey].(*Exchange)
}

// Close cancels the call if it still runs, and gives back the memory that its reply counts for.
func (e *Exchange) Close() {
	e.abandon()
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

// NeededScopes returns the tool's scopes if the reply refuses a token that lacks some.
func (e *Exchange) NeededScopes() []string { return e.attached().neededScopes }

// Encode writes the SDK's response, with the attached part in its result.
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

// rejectionFor gives a code to the SDK's errors that have none.
func (e *Exchange) rejectionFor(err error) *Rejection {
	rejection := e.Reject(jsonrpc.CodeInvalidRequest, err.Error())
	if problem, hasCode := errors.AsType[*jsonrpc.Error](err); hasCode && problem.Code != 0 {
		rejection.problem.Code = problem.Code
		rejection.problem.Data = problem.Data
	}
	return rejection
}
