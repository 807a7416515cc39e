package remote

import (
	"io"
	"net/http"
	"time"
)

// maxHeader leaves room for a token that lists many groups.
const maxHeader = 32 << 10

// bounds are the limits that a policy does not set.
type bounds struct {
	connections, sessions, sessionsPerUser int
	// transferTime is for a whole request to arrive, and for each message of a reply to leave.
	headerTime, transferTime, idleTime time.Duration
	sessionTime, turnTime, drainGrace  time.Duration
	// stallTime is how long a client may read nothing while others wait for it.
	// Just after one was disconnected for that, it is nextStallTime.
	stallTime, nextStallTime time.Duration
}

var standardBounds = bounds{
	connections:     4096,
	sessions:        4096,
	sessionsPerUser: 128,
	headerTime:      10 * time.Second,
	transferTime:    time.Minute,
	idleTime:        2 * time.Minute,
	sessionTime:     time.Hour,
	turnTime:        30 * time.Second,
	drainGrace:      5 * time.Second,
	stallTime:       3 * time.Second,
	nextStallTime:   500 * time.Millisecond,
}

// refuse also ends the connection, so that a client that was turned away holds none.
func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Connection", "close")
	http.Error(w, reason, status)
}

func unavailable(w http.ResponseWriter, reason string) {
	w.Header().Set("Retry-After", "5")
	refuse(w, http.StatusServiceUnavailable, reason+"; try again shortly")
}

// lateBodyTime is how long a reply waits for the first byte of a body that was not read.
const lateBodyTime = 500 * time.Millisecond

// avoidReset lets a client that is still sending read the reply. Closing a connection
// with unread data resets it, so net/http waits a moment first. For a client that
// asked to close, it waits only if the body passed the limit of a MaxBytesReader.
func avoidReset(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		unread := http.MaxBytesReader(w, r.Body, 0)
		next.ServeHTTP(w, r)
		if !r.Close {
			return
		}
		deadline := time.Now().Add(lateBodyTime)
		if http.NewResponseController(w).SetReadDeadline(deadline) == nil {
			_, _ = io.Copy(io.Discard, unread) // the connection ends whatever the result
		}
	})
}
