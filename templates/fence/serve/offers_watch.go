package serve

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Files are polled, since the system's notifications differ on each system, miss
// changes on network mounts, and take host paths that have not passed the guard.
const (
	pollEvery = time.Second

	maxSubscriptions        = 4096
	maxSubscriptionsPerUser = 256
	// maxListens leaves most of a remote server's connections for other requests.
	maxListens = 1024
)

var errTooManySubscriptions = &jsonrpc.Error{
	Code: jsonrpc.CodeInternalError,
	Message: fmt.Sprintf("Refused (limit): a user has at most %d subscriptions, and the server %d. End some first.",
		maxSubscriptionsPerUser, maxSubscriptions),
}

// watches holds all subscriptions of a server. Nothing runs while there are none.
type watches struct {
	guarded *guard.Guard
	// serving is done once the server stops, or its input has ended.
	serving context.Context
	// send sends a notification to one session. The SDK exports only a way to send it to all that have subscribed.
	send mcp.MethodHandler
	// listens is a semaphore for the requests of subscriptions/listen.
	listens chan struct{}

	// mu guards the fields below, and the caller and stamps of each watcher.
	mu    sync.Mutex
	total int
	// byUser counts the subscriptions of each user who has any.
	byUser map[string]int
	// bySession has the watcher of each older client that has subscriptions.
	bySession map[*mcp.ServerSession]*watcher
	// sessionEnds has a channel for each open session that has ever subscribed. It is closed when the session ends.
	sessionEnds map[*mcp.ServerSession]chan struct{}
}

func newWatches(serving context.Context, server *mcp.Server, guarded *guard.Guard) *watches {
	all := &watches{
		guarded:     guarded,
		serving:     serving,
		listens:     make(chan struct{}, maxListens),
		byUser:      map[string]int{},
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

// addToSession subscribes an older client to a URI that the guard has admitted.
func (all *watches) addToSession(session *mcp.ServerSession, caller guard.Caller, uri string, stamp guard.Stamp) error {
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
	return w.put(uri, stamp)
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

// add subscribes a listen to a URI that the guard has admitted.
func (w *watcher) add(uri string, stamp guard.Stamp) error {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	return w.put(uri, stamp)
}

// The caller of the next three methods holds w.all.mu.

func (w *watcher) put(uri string, stamp guard.Stamp) error {
	if _, isWatched := w.stamps[uri]; isWatched {
		return nil
	}
	user := w.caller.User()
	if w.all.total >= maxSubscriptions || w.all.byUser[user] >= maxSubscriptionsPerUser {
		return errTooManySubscriptions
	}
	w.stamps[uri] = stamp
	w.all.total++
	w.all.byUser[user]++
	return nil
}

func (w *watcher) remove(uri string) {
	if _, isWatched := w.stamps[uri]; !isWatched {
		return
	}
	user := w.caller.User()
	delete(w.stamps, uri)
	w.all.total--
	w.all.byUser[user]--
	if w.all.byUser[user] == 0 {
		delete(w.all.byUser, user)
	}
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

// run polls until no subscription is left, or the request, the session, the token or the server ends.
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
