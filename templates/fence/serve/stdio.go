package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Reading pauses while this many calls, or this many times the largest request, await their answers.
// Once the server has asked the client something it must read on, for the reply, and refuses such calls instead.
const maxCalls, maxRequests = 1024, 4

// stdio is a connection of one JSON message to a line. Unlike the SDK's, it goes
// on after a bad line, answers the calls in flight when the input ends, and
// sends nothing for a call that was cancelled.
type stdio struct {
	in         *bufio.Reader
	limit      int
	inputEnded func()
	// unread is the rest of a batch.
	unread  []json.RawMessage
	current *batch

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	answered sync.Cond
	calls    map[jsonrpc.ID]*openCall
	// unsent counts the calls whose answers are not yet written, and held their bytes.
	unsent, held  int
	closed, asked bool
}

type openCall struct {
	size               int
	batch              *batch
	awaited, cancelled bool
}

func newStdio(in io.Reader, out io.Writer, limit int, inputEnded func()) *stdio {
	c := &stdio{in: bufio.NewReaderSize(in, 64<<10), out: out, limit: limit, inputEnded: inputEnded, calls: map[jsonrpc.ID]*openCall{}}
	c.answered.L = &c.mu
	return c
}

func (c *stdio) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *stdio) SessionID() string { return "" }

func (c *stdio) Close() error {
	c.update(func() { c.closed = true })
	return nil
}

func (c *stdio) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.answered.Broadcast()
}

// drain waits until every call is answered, or none can be.
func (c *stdio) drain() { c.await(func() bool { return c.unsent == 0 }) }

func (c *stdio) await(ready func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.closed && !ready() {
		c.answered.Wait()
	}
}

func (c *stdio) hasRoom() bool { return c.unsent < maxCalls && c.held < maxRequests*c.limit }

func (c *stdio) isFull() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.hasRoom()
}

func (c *stdio) Read(context.Context) (jsonrpc.Message, error) {
	for {
		c.await(func() bool { return c.hasRoom() || c.asked })
		raw, in, err := c.next()
		if err != nil {
			c.inputEnded()
			c.drain()
			return nil, err
		}
		message, err := decodeMessage(raw)
		request, isRequest := message.(*jsonrpc.Request)
		switch {
		case err != nil:
			c.reject(in, idOf(raw), jsonrpc.CodeInvalidRequest, "the message is not a JSON-RPC 2.0 request or response")
		case isRequest && request.IsCall() && c.isFull():
			c.reject(in, request.ID, jsonrpc.CodeInvalidRequest, "Refused (limit): too many calls are unanswered. Wait for them.")
		case isRequest && !c.track(request, in):
			c.reject(in, jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, "a request with that id is still running")
		default:
			if !isRequest || !isAwaited(request) {
				_ = c.send(in, nil) // a broken output ends the session at the next answer
			}
			return message, nil
		}
	}
}

// next returns the next JSON value, and its batch if it came in one.
func (c *stdio) next() (json.RawMessage, *batch, error) {
	for len(c.unread) == 0 {
		if c.in.Buffered() == 0 {
			// The last call starts on this thread. It would otherwise wait, behind a blocked read, for another to wake.
			runtime.Gosched()
		}
		line, err := readLine(c.in, c.limit)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		switch long, tooLong := errors.AsType[*oversized](err); {
		case tooLong:
			c.reject(nil, long.id, jsonrpc.CodeInvalidRequest, fmt.Sprintf("Refused (limit): the request is longer than %d bytes. Send less at a time.", c.limit))
		case err != nil:
			return nil, nil, err
		case len(line) == 0:
		case !policy.ValidJSON(line):
			c.reject(nil, idOf(line), jsonrpc.CodeParseError, fmt.Sprintf("the line is not JSON of at most %d levels", policy.MaxNesting))
		case line[0] != '[':
			return line, nil, nil
		case json.Unmarshal(line, &c.unread) != nil || len(c.unread) == 0 || len(c.unread) > maxCalls:
			c.unread = nil
			c.reject(nil, jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages", maxCalls))
		default:
			c.current = &batch{awaited: len(c.unread)}
		}
	}
	raw := c.unread[0]
	c.unread = c.unread[1:]
	return raw, c.current, nil
}

// isAwaited leaves out a subscription, which is answered only when the session ends.
func isAwaited(request *jsonrpc.Request) bool {
	return request.IsCall() && request.Method != "subscriptions/listen"
}

// track notes a call or its cancellation. It fails if the call's id is in use.
func (c *stdio) track(request *jsonrpc.Request, in *batch) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case request.Method == "notifications/cancelled" && !request.IsCall():
		var params mcp.CancelledParams
		_ = json.Unmarshal(request.Params, &params) // a malformed one cancels nothing
		if id, _ := jsonrpc.MakeID(params.RequestID); c.calls[id] != nil {
			c.calls[id].cancelled = true
		}
	case c.calls[request.ID] != nil:
		return false
	case isAwaited(request):
		c.calls[request.ID] = &openCall{size: len(request.Params), batch: in, awaited: true}
		c.unsent, c.held = c.unsent+1, c.held+len(request.Params)
	case request.IsCall():
		c.calls[request.ID] = &openCall{}
	}
	return true
}

func (c *stdio) reject(in *batch, id jsonrpc.ID, code int64, message string) {
	line, _ := encodeResponse(&jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: code, Message: message}})
	_ = c.send(in, line) // a broken output ends the session at the next answer
}

func (c *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		if message.(*jsonrpc.Request).IsCall() {
			c.update(func() { c.asked = true })
		}
		line, err := jsonrpc.EncodeMessage(message)
		if err != nil {
			return err
		}
		return c.send(nil, append(line, '\n'))
	}
	call := c.take(response.ID)
	defer c.release(call)
	if call.cancelled {
		return c.send(call.batch, nil)
	}
	line, err := encodeResponse(response)
	if err != nil {
		return err
	}
	return c.send(call.batch, line)
}

// take frees the id before the answer goes out, since the client may use it again at once.
func (c *stdio) take(id jsonrpc.ID) openCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[id]
	if delete(c.calls, id); call == nil {
		return openCall{}
	}
	return *call
}

func (c *stdio) release(call openCall) {
	if call.awaited {
		c.update(func() { c.unsent, c.held = c.unsent-1, c.held-call.size })
	}
}

func (c *stdio) send(in *batch, line []byte) error {
	if in == nil && line == nil {
		return nil
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if line = in.add(line); line == nil {
		return nil
	}
	_, err := c.out.Write(line)
	if err != nil {
		c.Close()
	}
	return err
}
