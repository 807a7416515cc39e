package remote

import (
	"bufio"
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// stream answers GET with the stream on which an older client hears of changes to the resources
// that it has subscribed to. A session has at most one. It ends with the token that opened it.
func (e *endpoint) stream(w http.ResponseWriter, r *http.Request, caller guard.Caller) {
	select {
	case e.streams <- struct{}{}:
		defer func() { <-e.streams }()
	default:
		unavailable(w, "too many streams are open")
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stopWatching := context.AfterFunc(e.serving, cancel)
	defer stopWatching()
	if expiry, expires := caller.Expiry(); expires {
		var stopTimer context.CancelFunc
		ctx, stopTimer = context.WithDeadline(ctx, expiry)
		defer stopTimer()
	}
	// A client that only listens sends its next token with nothing but its next stream.
	e.renewSubscriptions(r.Header.Get(sessionHeader), caller)
	normalize(r.Header)
	w.Header().Set("X-Accel-Buffering", "no")
	callSDK(e.stateful, &streamWriter{ResponseWriter: w, sender: e.sender}, r.WithContext(ctx), &auth.TokenInfo{UserID: caller.User()})
}

// streamWriter flushes each event, and disconnects a client that does not read it.
type streamWriter struct {
	http.ResponseWriter
	sender *sender
}

func (s *streamWriter) Write(data []byte) (int, error) {
	if err := s.sender.deliver(s.ResponseWriter, func(out *bufio.Writer) { out.Write(data) }); err != nil {
		return 0, err
	}
	return len(data), nil
}
