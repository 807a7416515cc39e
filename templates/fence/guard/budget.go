package guard

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// WorkingMemory is what all running calls together may reserve.
const WorkingMemory = 64 * policy.MiB

// budget is a number of bytes that calls share.
type budget struct {
	size int64
	free *semaphore.Weighted
}

func newBudget(size policy.Size) *budget {
	return &budget{size: int64(size), free: semaphore.NewWeighted(int64(size))}
}

// share is the part of a budget that one call holds. The zero value holds nothing.
type share struct {
	budget *budget
	bytes  int64
}

// take waits until the bytes are free. A call that needs more than the whole budget takes all of it, and so runs alone.
func (b *budget) take(ctx context.Context, bytes int64) (share, error) {
	bytes = min(bytes, b.size)
	if err := b.free.Acquire(ctx, bytes); err != nil {
		return share{}, err
	}
	return share{budget: b, bytes: bytes}, nil
}

func (s *share) release() {
	if s.budget != nil {
		s.budget.free.Release(s.bytes)
	}
	*s = share{}
}

// Reserve waits until the call may use that many bytes of memory. It replaces any
// earlier reservation of the call. A tool calls it before it loads something large,
// and never while it holds a lock, for which a call that has memory may be waiting.
func (c *Call) Reserve(ctx context.Context, bytes int64) (err error) {
	c.reserved.release()
	c.reserved, err = c.tool.guard.workingMemory.take(ctx, bytes)
	return err
}
