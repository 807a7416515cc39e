package remote

import (
	"bufio"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// checkEvery is how often a delivery checks whether its client has stalled.
const checkEvery = 100 * time.Millisecond

// sender writes replies, and disconnects the clients that do not read them.
// An unread reply holds memory that all callers share.
type sender struct {
	bounds bounds
	// othersWait reports whether a slow client may be holding up other calls, or the server's exit.
	othersWait func() bool
	// lastDrop is when a client was last disconnected for that.
	lastDrop atomic.Pointer[time.Time]
}

var replyBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

// deliver writes and flushes one message.
func (s *sender) deliver(w http.ResponseWriter, encode func(*bufio.Writer)) error {
	d := &delivery{sender: s, w: w, started: time.Now()}
	d.mu.Lock()
	d.lastWrite = d.started
	d.timer = time.AfterFunc(checkEvery, d.check)
	d.mu.Unlock()
	defer d.end()

	out := replyBuffers.Get().(*bufio.Writer)
	defer replyBuffers.Put(out)
	out.Reset(d)
	defer out.Reset(nil)
	encode(out)
	if err := out.Flush(); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// hasStalled reports whether a client that last accepted data at that time is to be disconnected. After one
// disconnection the next client gets less time, since a client that reads nothing often has many requests waiting.
func (s *sender) hasStalled(lastWrite time.Time) bool {
	allowed := s.bounds.stallTime
	if last := s.lastDrop.Load(); last != nil && time.Since(*last) < s.bounds.stallTime {
		allowed = s.bounds.nextStallTime
	}
	if time.Since(lastWrite) < allowed || !s.othersWait() {
		return false
	}
	s.lastDrop.Store(new(time.Now()))
	return true
}

// delivery is one message on its way to a client.
type delivery struct {
	sender  *sender
	w       http.ResponseWriter
	started time.Time

	mu        sync.Mutex
	lastWrite time.Time
	// timer is nil once the delivery has ended.
	timer *time.Timer
}

func (d *delivery) Write(data []byte) (int, error) {
	n, err := d.w.Write(data)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastWrite = time.Now()
	return n, err
}

func (d *delivery) check() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer == nil {
		return
	}
	if time.Since(d.started) > d.sender.bounds.transferTime || d.sender.hasStalled(d.lastWrite) {
		// The write fails, and the server then closes the connection. If that cannot be set, it is closed already.
		_ = http.NewResponseController(d.w).SetWriteDeadline(time.Now())
	}
	d.timer.Reset(checkEvery)
}

func (d *delivery) end() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timer.Stop()
	d.timer = nil
}
