package guard

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// WorkingMemory is what all running calls together may reserve.
	WorkingMemory = 64 * policy.MiB
	// replyMemory bounds the replies that clients have not read yet.
	replyMemory = 16 * policy.MiB

	// Arguments and replies up to these sizes are not counted, so ordinary calls
	// never wait. The number of open requests bounds them instead.
	smallArguments = 64 << 10
	smallReply     = 8 << 10
	// argumentCopies is how many bytes of memory a byte of arguments takes once it is parsed and used.
	argumentCopies = 4
	// collectAbove is the size of a share above which its release runs the garbage collector.
	collectAbove = int64(WorkingMemory / 2)
)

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
	if bytes == 0 {
		return share{}, nil
	}
	bytes = min(bytes, b.size)
	if err := b.free.Acquire(ctx, bytes); err != nil {
		return share{}, err
	}
	return share{budget: b, bytes: bytes}, nil
}

// release gives the bytes back. Releasing a share again does nothing.
func (s *share) release() {
	if s.bytes > collectAbove {
		// The next call would otherwise add its memory to this one's garbage.
		runtime.GC()
	}
	if s.budget != nil {
		s.budget.free.Release(s.bytes)
	}
	*s = share{}
}

// Reserve waits until the call may use that many bytes of memory, besides its arguments.
// It replaces any earlier reservation of the call. A tool calls it before it loads something large.
//
// A tool must not call it while it holds a lock. Another call that has the memory
// may be waiting for that lock, and the two would deadlock.
func (c *Call) Reserve(ctx context.Context, bytes int64) error {
	if len(c.request.Arguments) > smallArguments {
		bytes += argumentCopies * int64(len(c.request.Arguments))
	}
	// For the same reason, the call waits without its earlier memory and without its permits.
	c.reserved.release()
	c.reach.ReleasePermits()
	reserved, err := c.tool.lane.workingMemory.take(ctx, bytes)
	c.reserved = reserved
	return err
}

// TryReserveMore adds to the call's reservation if that many bytes are free now. It is for memory that the call has already.
func (c *Call) TryReserveMore(bytes int64) bool {
	working := c.tool.lane.workingMemory
	if !working.free.TryAcquire(bytes) {
		return false
	}
	c.reserved = share{budget: working, bytes: c.reserved.bytes + bytes}
	return true
}

// countReply waits for room among the unread replies, which the reply then holds
// until it is delivered. If there is none by the deadline, it returns a small reply.
func (g *Guard) countReply(ctx context.Context, deadline time.Time, request Request, reply Result) Result {
	if request.AfterDelivery == nil || reply.isSmall() {
		return reply
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	room, err := g.replyMemory.take(ctx, int64(reply.Size()))
	if err != nil {
		return reply.shortened()
	}
	request.AfterDelivery(sync.OnceFunc(room.release))
	return reply
}

// RepliesAreWaiting reports whether some call waits for clients to read earlier replies.
func (g *Guard) RepliesAreWaiting() bool {
	// A request for nothing fails only if others are queued.
	return !g.replyMemory.free.TryAcquire(0)
}

// isSmall reports whether the reply is left out of the budget. A question always
// is, since it has a limit of its own and cannot be shortened.
func (r Result) isSmall() bool { return r.Media == nil && r.Size() <= smallReply }

// Size is the memory that the result holds. Transports encode it piece by piece, which adds little.
func (r Result) Size() int {
	size := len(r.Text)
	if r.Media != nil {
		size += len(r.Media.Data)
	}
	if r.Relayed != nil {
		size += r.Relayed.Size()
	}
	return size
}

// shortened returns a small reply in place of one that has no room. It still
// tells whether the call succeeded, because the call may have changed something.
func (r Result) shortened() Result {
	const cause = "earlier replies have not been read, and the server has no room for more"
	if r.Relayed != nil && r.IsError {
		r = Result{Text: r.AllText(), IsError: true}
	}
	if r.Media != nil || r.Structured || r.Relayed != nil {
		return Result{Text: "Error: the call succeeded, but its result was dropped: " + cause, IsError: true}
	}
	const notice = "\n[Cut: " + cause + ".]"
	r.Text = Cut(r.Text, smallReply-len(notice)) + notice
	return r
}
