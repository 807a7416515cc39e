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
	room      *semaphore.Weighted
	writeTime time.Duration
	open      context.Context
	shut      context.CancelFunc
}

// listen judges the address that a name resolves to, and binds that very address.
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
	open, shut := context.WithCancel(context.Background())
	return &listener{bound, semaphore.NewWeighted(int64(b.connections)), b.transferTime, open, shut}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	if l.room.Acquire(l.open, 1) != nil {
		return nil, net.ErrClosed
	}
	leave := sync.OnceFunc(func() { l.room.Release(1) })
	accepted, err := l.AcceptTCP()
	if err != nil {
		leave()
		return nil, err
	}
	return &connection{accepted, l.writeTime, leave}, nil
}

func (l *listener) Close() error {
	l.shut()
	return l.TCPListener.Close()
}

type connection struct {
	*net.TCPConn
	writeTime time.Duration
	leave     func()
}

// Write has a deadline of its own. One for the whole reply would also count the
// time that a tool runs, or that a user takes to approve it.
func (c *connection) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.writeTime)); err != nil {
		return 0, err
	}
	return c.TCPConn.Write(data)
}

func (c *connection) Close() error {
	defer c.leave()
	return c.TCPConn.Close()
}
