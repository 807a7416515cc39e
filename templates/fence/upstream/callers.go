package upstream

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// maxCallers is how many callers can have a child or a session of one upstream at a time.
	maxCallers = 32
	// idleTime is how long that of a remote caller lasts without a call.
	idleTime = 10 * time.Minute
)

// callers keeps the lasting links of one upstream. No two callers share one, since it may hold their data.
type callers struct {
	idleTime time.Duration
	// alive is done once the server stops. Every link then ends.
	alive context.Context
	end   context.CancelFunc
	// running counts the links that have not been stopped and released.
	running sync.WaitGroup

	// mutex guards the map, and the fields of each caller that say so.
	mutex sync.Mutex
	byKey map[callerKey]*caller
}

// callerKey keeps a remote caller who has no identity apart from the local user, who has none either.
type callerKey struct {
	remote bool
	user   string
	// roles decide the mode, the tools and the roots. A link must not serve a token that has lost some of them.
	roles string
}

// caller is what is kept for one caller.
type caller struct {
	key callerKey
	// turn is held while the link is checked or replaced. It is a channel so that waiting for it can be cancelled.
	turn chan struct{}
	// link is nil until it is needed. It and failures belong to the holder of turn.
	link *lastingLink
	// failures counts the links in a row that broke down before they answered a call.
	failures int

	// The mutex of callers guards the rest.

	calls    int
	lastCall time.Time
	idle     *time.Timer
}

func newCallers(idleTime time.Duration) *callers {
	c := &callers{idleTime: idleTime, byKey: map[callerKey]*caller{}}
	c.alive, c.end = context.WithCancel(context.Background())
	return c
}

// enter counts a call of the caller, who must leave afterwards.
func (c *callers) enter(who guard.Caller, roles []string) (*caller, error) {
	key := callerKey{remote: who.Remote, user: who.User(), roles: strings.Join(roles, ",")}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	found := c.byKey[key]
	if found == nil {
		if len(c.byKey) == maxCallers && !c.dropLongestIdle() {
			return nil, &policy.Refusal{
				Reason: policy.ReasonLimit,
				Cause:  fmt.Sprintf("the upstream is busy with the calls of %d other callers", maxCallers),
				Next:   "Try again later.",
			}
		}
		found = &caller{key: key, turn: make(chan struct{}, 1)}
		c.byKey[key] = found
	}
	found.calls++
	return found, nil
}

// leave ends a call. The idle time of a remote caller starts with the end of the last one.
func (c *callers) leave(who *caller) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	who.calls--
	who.lastCall = time.Now()
	if !who.key.remote {
		return
	}
	if who.idle == nil {
		who.idle = time.AfterFunc(c.idleTime, func() { c.dropIfIdle(who) })
	} else {
		who.idle.Reset(c.idleTime)
	}
}

func (c *callers) dropIfIdle(who *caller) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byKey[who.key] == who && who.calls == 0 && time.Since(who.lastCall) >= c.idleTime {
		c.drop(who, "its caller has been idle")
	}
}

// dropLongestIdle makes room for a caller, and reports whether it could. The mutex must be held.
func (c *callers) dropLongestIdle() bool {
	var oldest *caller
	for _, other := range c.byKey {
		if other.calls == 0 && (oldest == nil || other.lastCall.Before(oldest.lastCall)) {
			oldest = other
		}
	}
	if oldest == nil {
		return false
	}
	c.drop(oldest, "another caller needs its place")
	return true
}

// drop forgets a caller who has no call, so that nobody holds its turn. The mutex must be held.
func (c *callers) drop(who *caller, cause string) {
	delete(c.byKey, who.key)
	if who.idle != nil {
		who.idle.Stop()
	}
	who.retire(cause)
}

// track runs the goroutine that owns a link. Once the server stops, it is no longer waited for.
func (c *callers) track(own func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.alive.Err() != nil {
		go own()
		return
	}
	c.running.Go(own)
}

// close ends every link, and waits for that.
func (c *callers) close() {
	c.mutex.Lock()
	c.end()
	c.mutex.Unlock()
	c.running.Wait()
}
