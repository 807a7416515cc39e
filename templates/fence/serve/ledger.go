package serve

import (
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Reading pauses while too much awaits its answer. While a question to the client is
// open the server must read on, for the reply, and refuses further calls instead.
const (
	maxCalls = 1024
	// maxRequests bounds the bytes of those calls, as a multiple of the largest request.
	maxRequests = 4
	// maxWeight bounds their memory, besides that of the last one to be let in.
	maxWeight = 24 << 20
	// largeLineWeight is the weight from which a large line waits. Small ones, such as cancellations, still pass.
	largeLineWeight = 8 << 20

	tooManyCalls = "Refused (limit): too many calls are unanswered. Wait for them."
)

// ledger counts the calls on stdio that are not answered yet.
type ledger struct {
	maxBytes int

	mu      sync.Mutex
	changed sync.Cond
	// byID holds each call until its answer starts to go out.
	byID map[jsonrpc.ID]*openCall
	// running counts the calls for which the SDK has no response yet.
	running int
	// unsent counts the calls whose answers are not written yet. Bytes and weight are their sums.
	unsent, bytes, weight int
	questions             int
}

type openCall struct {
	*Exchange
	batch *batch
}

func newLedger(maxRequest int) *ledger {
	l := &ledger{maxBytes: maxRequests * maxRequest, byID: map[jsonrpc.ID]*openCall{}}
	l.changed.L = &l.mu
	return l
}

// await returns once ready does, which is called under the lock.
func (l *ledger) await(ready func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !ready() {
		l.changed.Wait()
	}
}

// when is await for a select.
func (l *ledger) when(ready func() bool) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.await(ready)
	}()
	return done
}

func (l *ledger) allSent() bool { return l.unsent == 0 }

func (l *ledger) noneRunning() bool { return l.running == 0 }

func (l *ledger) hasRoom() bool {
	return l.unsent < maxCalls && l.bytes < l.maxBytes && l.weight < maxWeight
}

func (l *ledger) mayRead() bool { return l.hasRoom() || l.questions > 0 }

// awaitRoomForLargeLine returns false if there is none, and the server cannot wait for it.
func (l *ledger) awaitRoomForLargeLine() (fits bool) {
	l.await(func() bool {
		fits = l.weight < largeLineWeight
		return fits || l.questions > 0
	})
	return fits
}

func (l *ledger) countQuestions(change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.questions += change
	l.changed.Broadcast()
}

// open counts a call, or says why it is turned away.
func (l *ledger) open(call *openCall) *Rejection {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.byID[call.Request.ID] != nil:
		// With the id, the client would take this for the answer to the first request.
		return reject(nil, jsonrpc.CodeInvalidRequest, "a request with that id is still running")
	case !l.hasRoom():
		return call.Reject(jsonrpc.CodeInvalidRequest, tooManyCalls)
	}
	l.byID[call.Request.ID] = call
	l.running++
	l.unsent++
	l.bytes += call.size
	l.weight += call.Weight
	return nil
}

func (l *ledger) cancel(id jsonrpc.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if call := l.byID[id]; call != nil {
		call.abandon()
	}
}

// finish returns the call that the SDK has a response for. It can still be cancelled.
func (l *ledger) finish(id jsonrpc.ID) *openCall {
	l.mu.Lock()
	defer l.mu.Unlock()
	call := l.byID[id]
	if call != nil {
		l.running--
		l.changed.Broadcast()
	}
	return call
}

// freeID must come before the answer goes out, since the client may use the id again at once.
func (l *ledger) freeID(call *openCall) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID[call.Request.ID] == call {
		delete(l.byID, call.Request.ID)
	}
}

// close ends a call whose answer is written or abandoned.
func (l *ledger) close(call *openCall) {
	call.Close()
	l.freeID(call)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsent--
	l.bytes -= call.size
	l.weight -= call.Weight
	l.changed.Broadcast()
}
