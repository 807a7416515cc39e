package serve

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Files are polled, since the system's notifications differ on each system, miss
// changes on network mounts, and take host paths that have not passed the guard.
const pollEvery = time.Second

// watches holds all subscriptions of a server. Nothing runs while there are none.
type watches struct {
	guarded *guard.Guard
	// serving is done once the server stops, or its input has ended.
	serving context.Context
	// send sends a notification to one session. The SDK exports only a way to send it to all that have subscribed.
	send mcp.MethodHandler
	// quota counts each subscription from before it is added to a watcher until it is removed.
	quota *quota

	// mu guards the fields below, and the caller and stamps of each watcher.
	mu sync.Mutex
	// bySession has the watcher of each older client that has subscriptions.
	bySession map[*mcp.ServerSession]*watcher
	// sessionEnds has a channel for each open session that has ever subscribed. It is closed when the session ends.
	sessionEnds map[*mcp.ServerSession]chan struct{}
}

func newWatches(serving context.Context, server *mcp.Server, guarded *guard.Guard) *watches {
	all := &watches{
		guarded:     guarded,
		serving:     serving,
		quota:       newQuota(),
		bySession:   map[*mcp.ServerSession]*watcher{},
		sessionEnds: map[*mcp.ServerSession]chan struct{}{},
	}
	server.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		all.send = next
		return next
	})
	return all
}

// watcher polls the files of one session, or of one subscriptions/listen.
type watcher struct {
	all     *watches
	session *mcp.ServerSession
	// sessionEnded is nil for a listen, and meta is nil for a session.
	sessionEnded <-chan struct{}
	meta         mcp.Meta

	caller guard.Caller
	// stamps has, for each URI, the stamp that the client was last told of.
	stamps map[string]guard.Stamp
}

func (all *watches) newWatcher(session *mcp.ServerSession, caller guard.Caller) *watcher {
	return &watcher{all: all, session: session, caller: caller, stamps: map[string]guard.Stamp{}}
}

func (all *watches) isInSession(session *mcp.ServerSession, uri string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	w := all.bySession[session]
	if w == nil {
		return false
	}
	_, isWatched := w.stamps[uri]
	return isWatched
}

// addToSession subscribes an older client to a URI that the guard has admitted.
func (all *watches) addToSession(session *mcp.ServerSession, caller guard.Caller, uri string, stamp guard.Stamp) {
	all.mu.Lock()
	defer all.mu.Unlock()
	w := all.bySession[session]
	if w == nil {
		w = all.newWatcher(session, caller)
		w.sessionEnded = all.endOf(session)
		all.bySession[session] = w
		// A context of the request would have the SDK send the notifications with its reply.
		go w.run(context.WithoutCancel(all.serving))
	}
	w.put(uri, stamp)
}

// endOf returns a channel that is closed when the session ends. The caller holds all.mu.
func (all *watches) endOf(session *mcp.ServerSession) <-chan struct{} {
	if ended := all.sessionEnds[session]; ended != nil {
		return ended
	}
	ended := make(chan struct{})
	all.sessionEnds[session] = ended
	go func() {
		_ = session.Wait() // How it ended makes no difference.
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.sessionEnds, session)
		close(ended)
	}()
	return ended
}

func (all *watches) removeFromSession(session *mcp.ServerSession, uri string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if w := all.bySession[session]; w != nil {
		w.remove(uri)
	}
}

// renew lets a session's subscriptions go on under the token of its latest request.
func (all *watches) renew(session *mcp.ServerSession, caller guard.Caller) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if w := all.bySession[session]; w != nil {
		w.caller = caller
	}
}

// renewByID is renew for a request whose session the SDK has not yet looked up, or checked to be the caller's.
func (all *watches) renewByID(sessionID string, caller guard.Caller) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for session, w := range all.bySession {
		if session.ID() == sessionID && w.caller.User() == caller.User() {
			w.caller = caller
		}
	}
}

// add subscribes a listen to a URI that the guard has admitted.
func (w *watcher) add(uri string, stamp guard.Stamp) {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	w.put(uri, stamp)
}

// The caller of the next three methods holds w.all.mu.

func (w *watcher) put(uri string, stamp guard.Stamp) {
	if _, isWatched := w.stamps[uri]; isWatched {
		// Two requests for the URI ran at once, and each was counted.
		w.all.quota.release(w.caller.User())
		return
	}
	w.stamps[uri] = stamp
}

func (w *watcher) remove(uri string) {
	if _, isWatched := w.stamps[uri]; !isWatched {
		return
	}
	delete(w.stamps, uri)
	w.all.quota.release(w.caller.User())
}

func (w *watcher) removeAll() {
	for uri := range w.stamps {
		w.remove(uri)
	}
	if w.all.bySession[w.session] == w {
		delete(w.all.bySession, w.session)
	}
}

// close ends all of the watcher's subscriptions.
func (w *watcher) close() {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	w.removeAll()
}

// run polls until no subscription is left, or the request, the session or the server ends.
func (w *watcher) run(ctx context.Context) {
	defer w.close()
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for w.isWanted() {
		select {
		case <-ticker.C:
			w.poll(ctx)
		case <-ctx.Done():
			return
		case <-w.sessionEnded:
			return
		case <-w.all.serving.Done():
			return
		}
	}
}

// isWanted reports whether the watcher has a subscription. If not, it leaves
// its session in the same step, so that none is added to a watcher that has stopped.
func (w *watcher) isWanted() bool {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	if len(w.stamps) == 0 {
		w.removeAll()
	}
	return len(w.stamps) > 0
}

func (w *watcher) poll(ctx context.Context) {
	w.all.mu.Lock()
	caller := w.caller
	stamps := maps.Clone(w.stamps)
	w.all.mu.Unlock()

	for uri, known := range stamps {
		if caller.HasExpired() {
			w.expire()
			return
		}
		stamp, isAllowed := w.all.guarded.Stamp(ctx, caller, uri)
		if !isAllowed {
			w.all.mu.Lock()
			w.remove(uri)
			w.all.mu.Unlock()
			continue
		}
		if stamp == known || ctx.Err() != nil {
			continue
		}
		// If the client has no stream open, the next poll tries again.
		updated := &mcp.ResourceUpdatedNotificationParams{Meta: w.meta, URI: uri}
		if notify(ctx, w, "notifications/resources/updated", updated) == nil {
			w.noteSent(uri, stamp)
		}
	}
}

// expire ends a listen whose token has ended. A session keeps its subscriptions, unchecked,
// for its next token: most clients get one only after the last has ended, and do not subscribe again.
func (w *watcher) expire() {
	isListen := w.sessionEnded == nil
	if isListen {
		w.close()
	}
}

func (w *watcher) noteSent(uri string, stamp guard.Stamp) {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	if _, isWatched := w.stamps[uri]; isWatched {
		w.stamps[uri] = stamp
	}
}

func notify[P mcp.Params](ctx context.Context, w *watcher, method string, params P) error {
	_, err := w.all.send(ctx, method, &mcp.ServerRequest[P]{Session: w.session, Params: params})
	return err
}
