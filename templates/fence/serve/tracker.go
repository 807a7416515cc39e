package serve

import (
	"cmp"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The server stops reading stdin while the unanswered calls are at one of these limits. While a question
// to the client is open it must keep reading, to get the answer, so it refuses further calls instead.
//
// The calls to each upstream are counted apart, and are refused at the limits. An upstream that hangs would otherwise stop all reading.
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
	// upstreamLoads has the load of each upstream, under the names of its tools.
	upstreamLoads map[string]*load

	mu      sync.Mutex
	changed sync.Cond
	// byID holds each call until its answer starts to go out.
	byID map[jsonrpc.ID]*openCall
	// running counts the calls for which the SDK has no response yet.
	running int
	// unsent counts the calls whose answers are not written yet.
	unsent int
	// own is the load of those that go to no upstream.
	own load
	// questions counts the questions that the client has not answered yet.
	questions int
}

// load is the sum over some calls whose answers are not written yet.
type load struct {
	calls, bytes, weight int
}

// openCall is a call that is not answered yet.
type openCall struct {
	*Exchange
	// batch is nil unless the call came in an array.
	batch *batch
	// load is the one that the call is counted in.
	load *load
}

func newCallTracker(p *policy.Policy) *callTracker {
	t := &callTracker{
		maxBytes:      maxRequests * int(p.Limits.MaxRequest),
		upstreamLoads: map[string]*load{},
		byID:          map[jsonrpc.ID]*openCall{},
	}
	byUpstream := map[string]*load{}
	for _, tool := range p.Tools {
		if upstream := tool.Abilities().Upstream; upstream != nil {
			byUpstream[upstream.Name] = cmp.Or(byUpstream[upstream.Name], &load{})
			t.upstreamLoads[tool.Name] = byUpstream[upstream.Name]
		}
	}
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

// The next four methods are conditions, as for await. The caller must hold the lock.

func (t *callTracker) allSent() bool { return t.unsent == 0 }

func (t *callTracker) noneRunning() bool { return t.running == 0 }

func (t *callTracker) hasRoom(l *load) bool {
	return l.calls < maxCalls && l.bytes < t.maxBytes && l.weight < maxWeight
}

func (t *callTracker) mayRead() bool { return t.hasRoom(&t.own) || t.questions > 0 }

// awaitRoomForLargeLine waits until a large line may be read. It returns false if there is no room
// and a question is open, since the server must then keep reading.
func (t *callTracker) awaitRoomForLargeLine() (fits bool) {
	t.await(func() bool {
		fits = t.own.weight < largeLineWeight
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
	call.load = cmp.Or(t.upstreamLoads[call.tool], &t.own)
	switch {
	case t.byID[call.Request.ID] != nil:
		// The rejection has no id, since the client would take it for the answer to the first request.
		return reject(nil, jsonrpc.CodeInvalidRequest, "a request with that id is still running")
	case !t.hasRoom(call.load):
		return call.Reject(jsonrpc.CodeInvalidRequest, tooManyCalls)
	}
	t.byID[call.Request.ID] = call
	t.running++
	t.unsent++
	call.load.calls++
	call.load.bytes += call.size
	call.load.weight += call.Weight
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
	call.load.calls--
	call.load.bytes -= call.size
	call.load.weight -= call.Weight
	t.changed.Broadcast()
}
