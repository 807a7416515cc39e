package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// maxHeader leaves room for a token that lists many groups.
	maxHeader = 32 << 10
	// smallBody is the most that a request may send without waiting for its turn.
	smallBody = 64 << 10
)

// bounds are the limits that a policy does not set.
type bounds struct {
	connections, sessions, sessionsPerUser int
	// transferTime is for a whole request to arrive, and for each write of a reply to leave.
	headerTime, transferTime, idleTime time.Duration
	sessionTime, turnTime, drainGrace  time.Duration
}

var standardBounds = bounds{
	connections: 4096, sessions: 4096, sessionsPerUser: 128,
	headerTime: 10 * time.Second, transferTime: time.Minute, idleTime: 2 * time.Minute,
	sessionTime: time.Hour, turnTime: 10 * time.Second, drainGrace: 5 * time.Second,
}

// turns bounds how many large bodies are in memory. Small ones never wait, so
// an approval or a cancellation gets past the calls that it would end.
type turns struct {
	taken chan struct{}
	wait  time.Duration
}

func (t turns) serve(w http.ResponseWriter, r *http.Request, limit int64, next http.Handler) {
	if r.ContentLength > limit {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("request body exceeds %d bytes", limit))
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	large := r.ContentLength > smallBody
	if r.ContentLength < 0 {
		large = len(peek(r, smallBody+1)) > smallBody
	}
	if large {
		waiting, stop := context.WithTimeout(r.Context(), t.wait)
		defer stop()
		select {
		case t.taken <- struct{}{}:
			defer func() { <-t.taken }()
		case <-waiting.Done():
			unavailable(w, "too many large requests are in progress")
			return
		}
	}
	if policy.NestsTooDeep(peek(r, limit)) {
		refuse(w, http.StatusBadRequest, fmt.Sprintf("request body nests more than %d levels deep", policy.MaxNesting))
		return
	}
	next.ServeHTTP(w, r)
}

// peek leaves what it reads for the next reader of the body, to which a failed read fails again.
func peek(r *http.Request, most int64) []byte {
	start, _ := io.ReadAll(io.LimitReader(r.Body, most))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	return start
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
