package remote

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallBody is the most memory that a request may take without reserving it.
	smallBody = 64 << 10
	// requestMemory is the memory that the larger requests in progress share. One that needs more runs alone.
	requestMemory = 24 << 20
)

// requestBudget bounds the memory of large requests. Small ones never wait for it, so
// an approval or a cancellation gets past the calls that it would end.
type requestBudget struct {
	free *semaphore.Weighted
	// minShare is the least that a request reserves, which bounds the number of large requests.
	minShare int64
	// timeout is how long a request waits for memory.
	timeout time.Duration
}

func newRequestBudget(maxRequests int, timeout time.Duration) *requestBudget {
	return &requestBudget{
		free:     semaphore.NewWeighted(requestMemory),
		minShare: requestMemory / int64(max(maxRequests, 1)),
		timeout:  timeout,
	}
}

// reservation is one request's share of the budget.
type reservation struct {
	budget *requestBudget
	held   int64
}

// reserve waits until the request may take that many bytes, and returns false if that takes too long.
// A request that holds a share does not wait again, since two that did could wait for each other.
func (r *reservation) reserve(ctx context.Context, bytes int64) bool {
	if bytes <= smallBody || r.held > 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, r.budget.timeout)
	defer cancel()
	share := min(max(bytes, r.budget.minShare), requestMemory)
	if err := r.budget.free.Acquire(ctx, share); err != nil {
		return false
	}
	r.held = share
	return true
}

func (r *reservation) release() {
	if r.held > 0 {
		r.budget.free.Release(r.held)
	}
}
