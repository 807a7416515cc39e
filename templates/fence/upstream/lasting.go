package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
)

const (
	// startTime is how long an upstream has to shake hands and list its tools. It is not the time
	// limit of the first call, so that a slow upstream is ready for a later one.
	startTime = time.Minute
	// probeTime is the longest that an upstream has to show that it still answers, after it left a call unanswered.
	probeTime = 5 * time.Second
	// killTime is how long a child that has not exited by itself is waited for, once it is told to end.
	killTime = time.Second
	// The wait before a start doubles with each failure in a row, from firstBackOff to lastBackOff.
	firstBackOff = 100 * time.Millisecond
	lastBackOff  = 5 * time.Second
)

// lastingLink is a link that serves many calls. A goroutine of its own opens it, and later stops it.
type lastingLink struct {
	*link
	log *slog.Logger
	// opened is closed once the handshake and the first listing have ended, with openErr.
	opened  chan struct{}
	openErr error
	// retire is called once the link is to get no new call. It ends when those in calls have.
	retire context.CancelFunc
	calls  sync.WaitGroup
	// stopped is closed once it has ended, and the next two are set.
	stopped   chan struct{}
	stoppedAt time.Time
	ending    child.Ending

	// hasAnswered is set once it has answered a call.
	hasAnswered atomic.Bool
	// isSuspect is set when a call is given up without an answer.
	isSuspect atomic.Bool
}

// callLasting is the handler of a tool whose upstream is a lasting child, or is reached over HTTP.
func (t *tool) callLasting(ctx context.Context, call *guard.Call) (guard.Result, error) {
	who, err := t.callers.enter(call.Caller, call.Roles())
	if err != nil {
		return guard.Result{}, err
	}
	defer t.callers.leave(who)
	result, wasNotTaken, err := t.tryCall(ctx, call, who)
	if wasNotTaken {
		result, _, err = t.tryCall(ctx, call, who)
	}
	return result, err
}

// tryCall makes one attempt. wasNotTaken is set if it is certain that the call has not run, and that a new link may take it.
func (t *tool) tryCall(ctx context.Context, call *guard.Call, who *caller) (result guard.Result, wasNotTaken bool, err error) {
	l, err := t.acquire(ctx, call, who)
	if err != nil {
		return guard.Result{}, false, err
	}
	defer l.calls.Done()
	result, err = t.send(ctx, call, l.link)
	if err == nil {
		l.hasAnswered.Store(true)
		if result.IsError && l.process != nil {
			result = result.WithTrailer(l.process.Explain(errorLines(result), child.HintRoom(call.MaxResult)))
		}
		return result, false, nil
	}
	wasNotTaken = errors.Is(err, client.ErrNotSent) || errors.Is(err, client.ErrSessionGone)
	if wasNotTaken || ctx.Err() != nil {
		l.isSuspect.Store(true)
	}
	return guard.Result{}, wasNotTaken && ctx.Err() == nil, t.explainOn(ctx, l, err, !wasNotTaken)
}

// explainOn is explain for a call on a lasting link. If the child is ending, it waits to say how, and what the sandbox may have stopped.
func (t *tool) explainOn(ctx context.Context, l *lastingLink, err error, wasSent bool) error {
	if l.process == nil || !l.isBroken() {
		return t.explain(ctx, err, child.Ending{}, wasSent)
	}
	select {
	case <-l.stopped:
	case <-ctx.Done():
		return t.explain(ctx, err, child.Ending{}, wasSent)
	}
	err = t.explain(ctx, err, l.ending, wasSent)
	hints := l.process.Explain(l.stderr.lastLines(), child.HintRoom(int(t.rules.MaxResult)))
	if hints != "" {
		return fmt.Errorf("%w\n%s", err, hints)
	}
	return err
}

// acquire returns the caller's link, once it is fit for this call. The call is then counted in the link's calls.
func (t *tool) acquire(ctx context.Context, call *guard.Call, who *caller) (*lastingLink, error) {
	select {
	case who.turn <- struct{}{}:
		defer func() { <-who.turn }()
	case <-ctx.Done():
		return nil, t.explain(ctx, ctx.Err(), child.Ending{}, false)
	}
	if who.link != nil {
		if err := t.retireIfUnfit(ctx, call, who); err != nil {
			return nil, err
		}
	}
	if who.link == nil {
		if err := t.startLink(ctx, call, who); err != nil {
			return nil, err
		}
	}
	l := who.link
	if err := l.listing.refusalOf(t.rules); err != nil {
		return nil, err
	}
	l.calls.Add(1)
	return l, nil
}

// startLink gives the caller a link, and waits until it is open.
func (t *tool) startLink(ctx context.Context, call *guard.Call, who *caller) error {
	connected, err := t.connect(ctx, call)
	if err != nil {
		return err
	}
	inUse, retire := context.WithCancel(t.callers.alive)
	l := &lastingLink{link: connected, log: t.log, opened: make(chan struct{}), retire: retire, stopped: make(chan struct{})}
	who.link = l
	t.callers.track(func() { t.runLink(inUse, l) })
	if err := l.awaitOpen(ctx); err != nil {
		return t.explainOn(ctx, l, err, false)
	}
	return nil
}

// runLink opens the link, and stops it once it has failed, is retired and unused, or the server stops.
func (s *server) runLink(inUse context.Context, l *lastingLink) {
	defer l.retire()
	starting, cancel := context.WithTimeout(inUse, startTime)
	l.openErr = s.open(starting, l.link)
	cancel()
	if errors.Is(l.openErr, context.DeadlineExceeded) {
		l.openErr = fmt.Errorf("it did not list its tools within %s", startTime)
	}
	close(l.opened)
	if l.openErr == nil {
		l.awaitEndOfUse(inUse, s.callers.alive)
	}

	stopping, cancel := context.WithTimeout(context.Background(), s.exitGrace+killTime)
	defer cancel()
	l.ending = l.stop(stopping, s.exitGrace)
	if inUse.Err() == nil && l.process != nil {
		s.log.Warn("the upstream has ended; the next call starts it again, without its state", "status", l.ending.Status, "error", l.ending.Err)
	}
	l.stoppedAt = time.Now()
	close(l.stopped)
	if l.process != nil {
		l.process.Release()
	}
}

// awaitEndOfUse returns when the child's connection has ended, the server stops, or the link is retired and its last call is over.
func (l *lastingLink) awaitEndOfUse(inUse, serverAlive context.Context) {
	// Over HTTP each call has a request of its own, which must be left to learn that the session is gone.
	var childEnded <-chan struct{}
	if l.process != nil {
		childEnded = l.conn.Done()
	}
	select {
	case <-childEnded:
	case <-inUse.Done():
		if serverAlive.Err() == nil {
			l.calls.Wait()
		}
	}
}

func (l *lastingLink) awaitOpen(ctx context.Context) error {
	select {
	case <-l.opened:
		return l.openErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

// isBroken reports whether the link failed to open, or has lost its connection.
func (l *lastingLink) isBroken() bool {
	select {
	case <-l.opened:
		return l.openErr != nil || l.hasEnded()
	default:
		return l.hasEnded()
	}
}

// retire takes the caller's link out of use, if there is one.
func (c *caller) retire(cause string) {
	if c.link == nil {
		return
	}
	if c.link.process != nil && !c.link.isBroken() {
		c.link.log.Warn("the upstream is ended, and loses its state", "cause", cause)
	}
	c.link.retire()
	c.link = nil
}
