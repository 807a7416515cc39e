package serve

import (
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The server stops reading stdin while the unanswered calls are at one of these limits. While a question
// to the client is open it must keep reading, to get the answer, so it refuses further calls instead.
const (
	maxCalls = 1024
	// maxRequests bounds the bytes of those calls, as a multiple of the largest request.
	maxRequests = 4
	// maxWeight bounds their estimated memory. The last call that is admitted may exceed it.
	maxWeight = 24 << 20
	// largeLineWeight is the memory in use at which a line over smallLine has to wait. Small lines, such as cancellations, are still read.
	largeLineWeight = 8 << 20

	tooManyCalls = "Refused (limit): too many calls are unanswered. Wait for them."
)

// callTracker keeps the calls on stdio that are not answered yet, and enforces the limits on them.
type callTracker struct {
	maxBytes int

	mu      sync.Mutex
	changed sync.Cond
	// byID holds each call until its answer starts to go out.
	byID map[jsonrpc.ID]*openCall
	// running counts the calls for which the SDK has no response yet.
	running int
	// unsent counts the calls whose answers are not written yet.
	unsent int
	// bytes and weight are the sums over the unsent calls.
	bytes  int
	weight int
	// questions counts the questions that the client has not answered yet.
	questions int
}

// openCall is a call that is not answered yet.
type openCall struct {
	*Exchange
	// batch is nil unless the call came in an array.
	batch *batch
}

func newCallTracker(maxRequest int) *callTracker {
	t := &callTracker{maxBytes: maxRequests * maxRequest, byID: map[jsonrpc.ID]*openCall{}}
	t.changed.L = &t.mu
	return t
}

// await blocks until ready returns true. It calls ready with the lock held.
func (t *callTracker) await(ready func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for !ready() {
		t.changed.Wait()
	}
}

// whenReady returns a channel that is closed once ready returns true.
func (t *callTracker) whenReady(ready func() bool) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		t.await(ready)
	}()
	return done
}

// The next four methods are conditions for await. The caller must hold the lock.

func (t *callTracker) allSent() bool { return t.unsent == 0 }

func (t *callTracker) noneRunning() bool { return t.running == 0 }

func (t *callTracker) hasRoom() bool {
	return t.unsent < maxCalls && t.bytes < t.maxBytes && t.weight < maxWeight
}

func (t *callTracker) mayRead() bool { return t.hasRoom() || t.questions > 0 }

// awaitRoomForLargeLine waits until a large line may be read. It returns false if there is no room
// and a question is open, since the server must then keep reading.
func (t *callTracker) awaitRoomForLargeLine() (fits bool) {
	t.await(func() bool {
		fits = t.weight < largeLineWeight
		return fits || t.questions > 0
	})
	return fits
}

func (t *callTracker) countQuestions(change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.questions += change
	t.changed.Broadcast()
}

// open starts to track a call, or returns its rejection.
func (t *callTracker) open(call *openCall) *Rejection {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.byID[call.Request.ID] != nil:
		// The rejection has no id, since the client would take it for the answer to the first request.
		return reject(nil, jsonrpc.CodeInvalidRequest, "a request with that id is still running")
	case !t.hasRoom():
		return call.Reject(jsonrpc.CodeInvalidRequest, tooManyCalls)
	}
	t.byID[call.Request.ID] = call
	t.running++
	t.unsent++
	t.bytes += call.size
	t.weight += call.Weight
	return nil
}

func (t *callTracker) cancel(id jsonrpc.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if call := t.byID[id]; call != nil {
		call.cancel()
	}
}

// finish notes that the SDK has a response for a call, and returns the call or nil. The call can still be cancelled.
func (t *callTracker) finish(id jsonrpc.ID) *openCall {
	t.mu.Lock()
	defer t.mu.Unlock()
	call := t.byID[id]
	if call != nil {
		t.running--
		t.changed.Broadcast()
	}
	return call
}

// freeID must be called before the answer is written, since the client may use the id again at once.
func (t *callTracker) freeID(call *openCall) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[call.Request.ID] == call {
		delete(t.byID, call.Request.ID)
	}
}

// close ends a call whose answer is written or abandoned.
func (t *callTracker) close(call *openCall) {
	call.Close()
	t.freeID(call)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsent--
	t.bytes -= call.size
	t.weight -= call.Weight
	t.changed.Broadcast()
}
