package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallBody is the most memory that a request may take without waiting for its turn.
	smallBody = 64 << 10
	// requestMemory is what the larger requests in progress share. One that needs more runs alone.
	requestMemory = 24 << 20
)

// turns bounds the large requests in memory. Small ones never wait, so
// an approval or a cancellation gets past the calls that it would end.
type turns struct {
	free *semaphore.Weighted
	// least is the smallest share, which bounds the number of turns.
	least int64
	wait  time.Duration
}

func newTurns(most int, wait time.Duration) *turns {
	return &turns{free: semaphore.NewWeighted(requestMemory), least: requestMemory / int64(max(most, 1)), wait: wait}
}

// turn is the share of one request.
type turn struct {
	turns *turns
	held  int64
}

// cover waits until the request may take that many bytes, and returns false if that takes too long.
// A request that has its turn does not wait again, since two that did could wait for each other.
func (t *turn) cover(ctx context.Context, bytes int64) bool {
	if bytes <= smallBody || t.held > 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, t.turns.wait)
	defer cancel()
	share := min(max(bytes, t.turns.least), requestMemory)
	if t.turns.free.Acquire(ctx, share) != nil {
		return false
	}
	t.held = share
	return true
}

func (t *turn) end() {
	if t.held > 0 {
		t.turns.free.Release(t.held)
	}
}

var errNoTurn = errors.New("the request's turn did not come")

// readBody has answered the request if it returns false.
func readBody(w http.ResponseWriter, r *http.Request, limit int64, turn *turn) ([]byte, bool) {
	if r.ContentLength > limit {
		tooLarge(w, limit)
		return nil, false
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	body, err := readInTurn(r, limit, turn)
	switch _, exceeds := errors.AsType[*http.MaxBytesError](err); {
	case exceeds:
		tooLarge(w, limit)
	case errors.Is(err, errNoTurn):
		tooBusy(w)
	case err != nil:
		refuse(w, http.StatusBadRequest, "the request body did not arrive whole")
	}
	return body, err == nil
}

func readInTurn(r *http.Request, limit int64, turn *turn) ([]byte, error) {
	if r.ContentLength >= 0 {
		if !turn.cover(r.Context(), r.ContentLength) {
			return nil, errNoTurn
		}
		body := make([]byte, r.ContentLength)
		_, err := io.ReadFull(r.Body, body)
		return body, err
	}
	// A body of unknown length that is not small may be of the largest size.
	start, err := io.ReadAll(io.LimitReader(r.Body, smallBody+1))
	if err != nil || len(start) <= smallBody {
		return start, err
	}
	if !turn.cover(r.Context(), limit) {
		return nil, errNoTurn
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), r.Body))
}

func tooLarge(w http.ResponseWriter, limit int64) {
	refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("request body exceeds %d bytes", limit))
}

func tooBusy(w http.ResponseWriter) { unavailable(w, "too many large requests are in progress") }
