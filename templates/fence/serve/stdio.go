package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

const (
	// stopGrace is how much longer than its longest call a stopping server goes on answering.
	stopGrace = 5 * time.Second
	// stopWriteTimeout is how long a stopping server waits for a write to a stdout that is not read.
	stopWriteTimeout = 2 * time.Second
	// cancelGrace is how long cancelled calls get to clean up before the server exits.
	cancelGrace = 2 * time.Second
)

// stdio is an MCP connection with one JSON message on each line. Unlike the SDK's, it continues
// after a bad line, answers the calls in flight when the input ends, and
// sends nothing for a call that was cancelled.
type stdio struct {
	server *mcp.Server
	lines  *lineReader
	out    *output
	calls  *callTracker
	direct *directCalls
	// sessionRevision holds the revision that initialize has agreed on, or "".
	sessionRevision atomic.Pointer[string]

	// alive is done when the connection has ended, which cancels its calls.
	alive context.Context
	end   context.CancelCauseFunc
	// inputEnded tells the bridge that no answer to a question can arrive.
	inputEnded func()
	stopping   atomic.Bool

	// The remaining fields are used only by the goroutine that reads.

	// unread holds the messages of the current line that are not decoded yet.
	unread []json.RawMessage
	// batch is nil unless the current line is an array.
	batch *batch
	// sawModern and sawInitialize say which kinds of request have been admitted.
	sawModern     bool
	sawInitialize bool
	// handedOver is the first message of a new session.
	handedOver jsonrpc.Message
}

func (s Server) serveStdio(ctx context.Context, host Host, guarded *guard.Guard, telemetry Telemetry) error {
	host, restore := tuneForRelaying(s.Policy, host)
	defer restore()
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	limit := int(s.Policy.Limits.MaxRequest)
	c := &stdio{calls: newCallTracker(s.Policy), inputEnded: stopListening}
	c.sessionRevision.Store(new(""))
	c.alive, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	defer c.end(nil)
	c.lines = &lineReader{in: bufio.NewReaderSize(host.Stdin, smallLine), limit: limit, awaitRoom: c.calls.awaitRoomForLargeLine}
	c.out = newOutput(host.Stdout, c.end)
	tools := &bridge{guarded: guarded, telemetry: telemetry, offers: s.Offers, listening: listening, countQuestions: c.calls.countQuestions}
	c.server = tools.server(s.Policy)
	c.server.AddReceivingMiddleware(c.noteRevision)
	c.direct = newDirectCalls(s.Policy, guarded)
	c.startSession()

	select {
	case <-c.alive.Done():
	case <-ctx.Done():
		c.drain(LongestCall(s.Policy) + stopGrace)
		c.end(io.EOF)
	}
	select {
	case <-c.calls.whenReady(c.calls.noneRunning):
	case <-time.After(cancelGrace):
	}
	err := context.Cause(c.alive)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) {
		// A client that closes either stream ends the server normally.
		return nil
	}
	return err
}

// drain waits for the calls in flight to be answered. It gives up after the timeout, or once a write to stdout blocks.
func (c *stdio) drain(timeout time.Duration) {
	c.stopping.Store(true)
	answered := c.calls.whenReady(c.calls.allSent)
	deadline := time.After(timeout)
	for {
		begun := c.out.pipe.begun.Load()
		select {
		case <-answered:
			return
		case <-deadline:
			return
		case <-time.After(stopWriteTimeout):
		}
		if c.out.pipe.ended.Load() < begun {
			// A write that began before the wait has still not returned.
			return
		}
	}
}

func (c *stdio) startSession() {
	if _, err := c.server.Connect(context.WithoutCancel(c.alive), c, nil); err != nil {
		c.end(err)
	}
}

// session returns one of the SDK's sessions. All write to this connection, and the one that reads from it is still open.
func (c *stdio) session() *mcp.ServerSession {
	return slices.Collect(c.server.Sessions())[0]
}

// noteRevision records the revision of the session, for the calls that do not pass through the SDK.
func (c *stdio) noteRevision(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if agreed, ok := result.(*mcp.InitializeResult); ok && err == nil {
			// A client may send a call without waiting for this reply, which must still come first.
			ExchangeOf(request).afterDelivery(func() { c.sessionRevision.Store(&agreed.ProtocolVersion) })
		}
		return result, err
	}
}

func (c *stdio) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *stdio) SessionID() string { return "" }

// Close has nothing to do: the SDK calls it only after Read has reported the end.
func (c *stdio) Close() error { return nil }

func (c *stdio) Read(context.Context) (jsonrpc.Message, error) {
	if first := c.handedOver; first != nil {
		c.handedOver = nil
		return first, nil
	}
	message, err := c.next()
	switch {
	case err != nil:
		c.inputEnded()
		c.calls.await(c.calls.allSent)
		c.end(err)
		return nil, err
	case message.Response != nil:
		return message.Response, nil
	case message.IsModern():
		c.sawModern = true
	case message.OpensSession() && !c.sawInitialize:
		c.sawInitialize = true
		if c.sawModern {
			return nil, c.handOver(message.Request)
		}
	}
	return message.Request, nil
}

// handOver starts a new session for a client that falls back to initialize after a modern request, such
// as server/discover. The SDK counts that request as the start of its session, and would reject the
// initialize as a duplicate. The new session takes over reading; the old one only answers its open calls.
func (c *stdio) handOver(initialize *jsonrpc.Request) error {
	c.handedOver = initialize
	c.startSession()
	<-c.alive.Done()
	c.calls.await(c.calls.allSent)
	return io.EOF
}

// next returns the next call or response for the SDK to handle. It deals with rejections, notifications and direct calls itself.
func (c *stdio) next() (*Message, error) {
	for {
		c.calls.await(c.calls.mayRead)
		if err := c.readMessages(); err != nil {
			return nil, err
		}
		data := c.unread[0]
		c.unread[0] = nil
		c.unread = c.unread[1:]

		var rejection *Rejection
		message, direct := c.direct.decode(data, *c.sessionRevision.Load())
		if direct == nil {
			message, rejection = Decode(data)
		}
		var call *openCall
		if rejection == nil && message.IsCall() {
			call, rejection = c.admit(message)
		}
		switch {
		case rejection != nil && c.batch != nil:
			c.out.sendInBatch(c.batch, 0, rejection.Encode)
		case rejection != nil:
			c.out.send(c.alive.Done(), rejection.Encode)
		case direct != nil:
			direct.openCall = call
			c.startDirectCall(direct)
		case message.IsCall():
			message.Request.Extra = &mcp.RequestExtra{TokenInfo: call.TokenInfo()}
			return message, nil
		case message.Response != nil:
			c.out.countAnswered(c.batch)
			return message, nil
		default:
			c.handleNotification(message.Request)
			c.out.countAnswered(c.batch)
		}
	}
}

// readMessages reads lines until there is an unread message.
func (c *stdio) readMessages() error {
	for len(c.unread) == 0 {
		line, rejection, err := c.lines.read()
		if err != nil {
			return err
		}
		isBatch := false
		isBlank := len(bytes.Trim(line, " \t\uFEFF")) == 0
		if rejection == nil && !isBlank {
			c.unread, isBatch, rejection = Split(line)
		}
		if rejection != nil {
			c.out.send(c.alive.Done(), rejection.Encode)
		}
		c.batch = nil
		if isBatch {
			c.batch = &batch{awaited: len(c.unread)}
		}
	}
	return context.Cause(c.alive)
}

// admit opens the exchange of a call, or returns the call's rejection.
func (c *stdio) admit(message *Message) (*openCall, *Rejection) {
	if rejection := message.CheckRevision(message.Revision); rejection != nil {
		return nil, rejection
	}
	method := message.Request.Method
	mayPrecedeSession := method == "initialize" || method == "ping" || method == "server/discover"
	needsSession := !message.IsModern() && !mayPrecedeSession
	switch {
	case needsSession && !c.sawInitialize:
		return nil, message.Reject(jsonrpc.CodeInvalidParams, "the request's _meta lacks "+mcp.MetaKeyProtocolVersion+"; in revisions before "+ModernProtocol+", send initialize first")
	case c.stopping.Load():
		return nil, message.Reject(jsonrpc.CodeInternalError, "the server is stopping")
	}
	call := &openCall{Exchange: NewExchange(c.alive, message, guard.Caller{}), batch: c.batch}
	if rejection := c.calls.open(call); rejection != nil {
		call.Close()
		return nil, rejection
	}
	return call, nil
}

// handleNotification acts on a cancellation and drops any other notification. The server needs no others,
// and the SDK would queue them without bound.
func (c *stdio) handleNotification(notification *jsonrpc.Request) {
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if notification.Method == "notifications/cancelled" && parseInPlace(notification.Params, &params) == nil {
		c.calls.cancel(makeID(params.RequestID))
	}
}

// Write never reports a broken stdout to the SDK, which would then stop passing on the responses
// that close the open calls. The output's failed function ends the connection instead.
func (c *stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		line, err := jsonrpc.EncodeMessage(message)
		if err != nil {
			return err
		}
		c.out.send(ctx.Done(), func(out *bufio.Writer) { out.Write(line) })
		return nil
	}
	call := c.calls.finish(response.ID)
	if call == nil {
		return nil
	}
	defer c.calls.close(call)
	encode := func(out *bufio.Writer) {
		c.calls.freeID(call)
		call.Encode(out, response)
	}
	switch {
	case call.batch == nil:
		c.out.send(call.ctx.Done(), encode)
	case call.ctx.Err() != nil:
		c.out.countAnswered(call.batch)
	default:
		c.out.sendInBatch(call.batch, call.attached().size, encode)
	}
	return nil
}
