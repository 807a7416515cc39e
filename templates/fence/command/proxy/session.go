package proxy

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxClients bounds the connections from one command. Further ones wait until one closes.
	maxClients = 256
	// maxUpstreams bounds the connections to hosts. It leaves room for idle ones.
	maxUpstreams = maxClients + 2*maxIdleUpstreams
	// maxRefusals is how many distinct refusals a session keeps.
	maxRefusals = 16
	// drainTimeout is how long Close waits for what a command sent just before it ended.
	drainTimeout = 250 * time.Millisecond
)

// Session serves one call of a command.
type Session struct {
	rules     *Rules
	listeners []net.Listener

	// ctx ends when the session is closed.
	ctx    context.Context
	cancel context.CancelFunc
	// clientSlots and upstreamSlots hold one element for each open connection.
	clientSlots, upstreamSlots chan struct{}
	// running counts the goroutines that Close waits for.
	running sync.WaitGroup
	// sending counts the tunnels whose client may have more to send.
	sending atomic.Int32

	// mu guards the fields below, and is held when ctx is cancelled.
	mu       sync.Mutex
	open     map[*trackedConn]struct{}
	refusals []Refusal
}

// Serve starts to serve listeners, which are in the order of [Rules.Listen], and returns at once.
// The session owns them from then on.
func (r *Rules) Serve(listeners []net.Listener) *Session {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Session{
		rules:         r,
		listeners:     listeners,
		ctx:           ctx,
		cancel:        cancel,
		clientSlots:   make(chan struct{}, maxClients),
		upstreamSlots: make(chan struct{}, maxUpstreams),
		open:          map[*trackedConn]struct{}{},
	}
	for i, listener := range listeners {
		bounded := boundedListener{Listener: listener, session: s}
		if i == 0 {
			s.running.Go(func() { s.serveHTTP(bounded) })
		} else if i <= len(r.forwards) {
			s.running.Go(func() { s.serveForward(bounded, r.forwards[i-1].to) })
		}
	}
	return s
}

// Close closes the listeners and every connection, and waits for the session's work to end.
// It returns the first few distinct refusals, in their order. It may be called again.
func (s *Session) Close() []Refusal {
	deadline := time.Now().Add(drainTimeout)
	for s.sending.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}

	s.mu.Lock()
	s.cancel()
	open := slices.Collect(maps.Keys(s.open))
	refusals := slices.Clone(s.refusals)
	s.mu.Unlock()

	for _, listener := range s.listeners {
		listener.Close()
	}
	for _, conn := range open {
		conn.Close()
	}
	s.running.Wait()
	return refusals
}

// record keeps the refusal in err, if it has one. What fails because the session ends is not kept.
func (s *Session) record(err error) {
	refused, ok := errors.AsType[refusedError](err)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil && len(s.refusals) < maxRefusals && !slices.Contains(s.refusals, refused.Refusal) {
		s.refusals = append(s.refusals, refused.Refusal)
	}
}

// connect checks a target and connects to it. The session closes the connection when it ends.
func (s *Session) connect(to target) (net.Conn, error) {
	// The HTTP transport calls this from goroutines of its own, which can start during Close.
	s.mu.Lock()
	if s.ctx.Err() != nil {
		s.mu.Unlock()
		return nil, net.ErrClosed
	}
	s.running.Add(1)
	s.mu.Unlock()
	defer s.running.Done()

	if !s.takeSlot(s.upstreamSlots) {
		return nil, net.ErrClosed
	}
	conn, err := s.rules.connect(s.ctx, to)
	if err != nil {
		<-s.upstreamSlots
		return nil, err
	}
	return s.track(conn, s.upstreamSlots)
}

// takeSlot waits for room in slots. It returns false if the session ends first.
func (s *Session) takeSlot(slots chan struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	case <-s.ctx.Done():
		return false
	}
}

// track makes a connection the session's. The caller has taken one of slots for it.
func (s *Session) track(conn net.Conn, slots chan struct{}) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		conn.Close()
		return nil, net.ErrClosed
	}
	tracked := &trackedConn{Conn: conn}
	tracked.release = sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, tracked)
		<-slots
	})
	s.open[tracked] = struct{}{}
	return tracked, nil
}

// trackedConn is a connection that gives its slot back when it is closed.
type trackedConn struct {
	net.Conn
	release func()
}

func (c *trackedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

// CloseWrite tells the other end that nothing more will be sent.
func (c *trackedConn) CloseWrite() error {
	return closeWrite(c.Conn)
}

// closeWrite closes the sending half of conn, or all of it if it has no halves.
func closeWrite(conn net.Conn) error {
	if halves, ok := conn.(interface{ CloseWrite() error }); ok {
		return halves.CloseWrite()
	}
	return conn.Close()
}

// boundedListener accepts connections as the session has room for them.
type boundedListener struct {
	net.Listener
	session *Session
}

// Accept fails only when the listener is closed.
func (l boundedListener) Accept() (net.Conn, error) {
	s := l.session
	for s.ctx.Err() == nil {
		conn, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			// The server may be out of file descriptors for a while.
			time.Sleep(50 * time.Millisecond)
			continue
		}
		if !s.takeSlot(s.clientSlots) {
			conn.Close()
			break
		}
		return s.track(conn, s.clientSlots)
	}
	return nil, net.ErrClosed
}
