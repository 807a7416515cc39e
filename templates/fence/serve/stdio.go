package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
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
	// stopPatience is how long a stopping server waits for a write to a stdout that is not read.
	stopPatience = 2 * time.Second
	// cancelGrace is how long cancelled calls get to clean up before the server exits.
	cancelGrace = 2 * time.Second
)

// stdio is a connection of one JSON message to a line. Unlike the SDK's, it goes
// on after a bad line, answers the calls in flight when the input ends, and
// sends nothing for a call that was cancelled.
type stdio struct {
	server *mcp.Server
	lines  *lineReader
	out    *output
	calls  *ledger

	// alive is done when the connection has ended, which cancels its calls.
	alive context.Context
	end   context.CancelCauseFunc
	// inputEnded tells the bridge that no answer to a question can arrive.
	inputEnded func()
	stopping   atomic.Bool

	// The rest belongs to the one goroutine that reads.

	// unread is the rest of the current line, and batch is set if that is an array.
	unread []json.RawMessage
	batch  *batch
	// sawModern and sawInitialize say which kinds of request have been let in.
	sawModern, sawInitialize bool
	// handedOver is the first message of a new session.
	handedOver jsonrpc.Message
}

func (s Server) serveStdio(ctx context.Context, host Host, guarded *guard.Guard) error {
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	limit := int(s.Policy.Limits.MaxRequest)
	c := &stdio{calls: newLedger(limit), inputEnded: stopListening}
	c.alive, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	defer c.end(nil)
	c.lines = &lineReader{in: bufio.NewReaderSize(host.Stdin, smallLine), limit: limit, awaitRoom: c.calls.awaitRoomForLargeLine}
	c.out = newOutput(host.Stdout, c.end)
	c.server = (&bridge{guarded: guarded, listening: listening, countQuestions: c.calls.countQuestions}).server(s.Policy)
	c.startSession()

	select {
	case <-c.alive.Done():
	case <-ctx.Done():
		c.drain(LongestCall(s.Policy) + stopGrace)
		c.end(io.EOF)
	}
	select {
	case <-c.calls.when(c.calls.noneRunning):
	case <-time.After(cancelGrace):
	}
	if err := context.Cause(c.alive); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// drain waits for the calls in flight to be answered, as long as stdout is read.
func (c *stdio) drain(most time.Duration) {
	c.stopping.Store(true)
	answered := c.calls.when(c.calls.allSent)
	deadline := time.After(most)
	for {
		begun := c.out.pipe.begun.Load()
		select {
		case <-answered:
			return
		case <-deadline:
			return
		case <-time.After(stopPatience):
		}
		if c.out.pipe.written.Load() < begun {
			return
		}
	}
}

func (c *stdio) startSession() {
	if _, err := c.server.Connect(context.WithoutCancel(c.alive), c, nil); err != nil {
		c.end(err)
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

// handOver lets a new session read on, from the initialize of a client that falls back
// after server/discover. The SDK takes a modern request for the start of its session,
// and would call this one a duplicate. The old session still answers its calls.
func (c *stdio) handOver(initialize *jsonrpc.Request) error {
	c.handedOver = initialize
	c.startSession()
	<-c.alive.Done()
	c.calls.await(c.calls.allSent)
	return io.EOF
}

// next returns the next call or response that the SDK is to handle, and deals with all else.
func (c *stdio) next() (*Message, error) {
	for {
		c.calls.await(c.calls.mayRead)
		if err := c.fill(); err != nil {
			return nil, err
		}
		data := c.unread[0]
		c.unread[0] = nil
		c.unread = c.unread[1:]

		message, rejection := Decode(data)
		if rejection == nil && message.IsCall() {
			rejection = c.admit(message)
		}
		switch {
		case rejection != nil && c.batch != nil:
			c.out.sendInBatch(c.batch, 0, rejection.Encode)
		case rejection != nil:
			c.out.send(c.alive.Done(), rejection.Encode)
		case message.IsCall():
			return message, nil
		case message.Response != nil:
			c.out.countAnswered(c.batch)
			return message, nil
		default:
			c.notice(message.Request)
			c.out.countAnswered(c.batch)
		}
	}
}

// fill reads lines until there is an unread message.
func (c *stdio) fill() error {
	for len(c.unread) == 0 {
		if c.lines.in.Buffered() == 0 {
			// The last call starts on this thread. It would otherwise wait, behind a blocked read, for another to wake.
			runtime.Gosched()
		}
		line, rejection, err := c.lines.read()
		if err != nil {
			return err
		}
		isBatch := false
		if rejection == nil && len(bytes.Trim(line, " \t\uFEFF")) > 0 {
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

// admit opens the exchange of a call, or says why there is none.
func (c *stdio) admit(message *Message) *Rejection {
	if rejection := message.CheckRevision(message.Revision); rejection != nil {
		return rejection
	}
	method := message.Request.Method
	needsSession := !message.IsModern() && method != "initialize" && method != "ping" && method != "server/discover"
	switch {
	case needsSession && !c.sawInitialize:
		return message.Reject(jsonrpc.CodeInvalidParams, "the request's _meta lacks "+mcp.MetaKeyProtocolVersion+"; in revisions before "+ModernProtocol+", send initialize first")
	case c.stopping.Load():
		return message.Reject(jsonrpc.CodeInternalError, "the server is stopping")
	}
	call := &openCall{Exchange: NewExchange(c.alive, message, guard.Caller{}), batch: c.batch}
	if rejection := c.calls.open(call); rejection != nil {
		call.Close()
		return rejection
	}
	message.Request.Extra = &mcp.RequestExtra{TokenInfo: call.TokenInfo()}
	return nil
}

// notice acts on a cancellation. No other notification matters to this server, and the SDK would queue them without bound.
func (c *stdio) notice(notification *jsonrpc.Request) {
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if notification.Method == "notifications/cancelled" && parseInPlace(notification.Params, &params) == nil {
		c.calls.cancel(makeID(params.RequestID))
	}
}

// Write hides a broken output from the SDK, which would stop handing over the responses
// that close the open calls. The output ends the connection itself.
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
		c.out.send(call.wanted.Done(), encode)
	case call.wanted.Err() != nil:
		c.out.countAnswered(call.batch)
	default:
		c.out.sendInBatch(call.batch, call.attached().size, encode)
	}
	return nil
}
