package remote

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// listener bounds the number of connections, and the time that each write may take.
// netutil.LimitListener hides CloseWrite, without which a client that is refused
// while it is still sending sees a reset in place of the reason.
type listener struct {
	*net.TCPListener
	// room has one unit for each connection that may still be opened.
	room      *semaphore.Weighted
	writeTime time.Duration
	// open is done once the listener is closed, which ends an Accept that waits for room.
	open       context.Context
	markClosed context.CancelFunc
}

// listen refuses an address other than loopback unless the server authenticates its callers.
// It resolves a name once, so the address that it checks is the one that it binds.
func listen(address string, authenticates bool, b bounds) (*listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	if !authenticates && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("refusing to listen on %q without auth: use a loopback address, or add token_env or oidc to the http block", address)
	}
	bound, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	open, markClosed := context.WithCancel(context.Background())
	return &listener{
		TCPListener: bound,
		room:        semaphore.NewWeighted(int64(b.connections)),
		writeTime:   b.transferTime,
		open:        open,
		markClosed:  markClosed,
	}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	if err := l.room.Acquire(l.open, 1); err != nil {
		return nil, net.ErrClosed
	}
	freeRoom := sync.OnceFunc(func() { l.room.Release(1) })
	accepted, err := l.AcceptTCP()
	if err != nil {
		freeRoom()
		return nil, err
	}
	return &connection{TCPConn: accepted, writeTime: l.writeTime, freeRoom: freeRoom}, nil
}

func (l *listener) Close() error {
	l.markClosed()
	return l.TCPListener.Close()
}

type connection struct {
	*net.TCPConn
	writeTime time.Duration
	freeRoom  func()
}

// Write sets a new deadline each time. One for the whole reply would also count the
// time that a tool runs, or that a user takes to approve it.
func (c *connection) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.writeTime)); err != nil {
		return 0, err
	}
	return c.TCPConn.Write(data)
}

func (c *connection) Close() error {
	defer c.freeRoom()
	return c.TCPConn.Close()
}
