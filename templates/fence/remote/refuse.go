package remote

import (
	"io"
	"net/http"
	"time"
)

// refuse answers with an HTTP error and closes the connection, so that a client that was turned away holds none.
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
