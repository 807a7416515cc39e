package confine

import (
	"context"
	"errors"
	"sync"
)

// A folder is sorted in memory, and a tree is checked whole before it is changed, so such
// a call takes memory for each entry. Past manyEntries it needs one of a few permits, which
// it keeps until it ends. Listings and trees have separate pools of permits, so that no read
// waits for a long copy.

const (
	manyEntries    = 4096
	permitsPerPool = 2
)

// errNeedsPermit ends an attempt that needs a permit when none is free. It must give up its
// locks before it waits, since a call that has a permit may be waiting for them.
var errNeedsPermit = errors.New("the tree is large, and other large ones are in use")

// permitPool is a semaphore. It holds one value for each permit that is taken.
type permitPool chan struct{}

// permit is one call's right to take a permit from a pool. A nil *permit stands for a call that needs none.
type permit struct {
	pool permitPool
	// mutex guards held. It stays locked during the wait, since the readers of one walk share the permit.
	mutex sync.Mutex
	held  bool
}

// take waits until the call has the permit.
func (p *permit) take(ctx context.Context) error {
	if p == nil {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.held {
		return nil
	}
	select {
	case p.pool <- struct{}{}:
		p.held = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tryTake takes the permit if one is free, and reports whether the call now has it.
func (p *permit) tryTake() bool {
	if p == nil {
		return true
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.held {
		select {
		case p.pool <- struct{}{}:
			p.held = true
		default:
		}
	}
	return p.held
}

// release gives the permit back, if the call has it.
func (p *permit) release() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.held {
		<-p.pool
		p.held = false
	}
}

// WithPermits returns the reach of a call that waits for a permit before it holds
// many entries. The caller must call ReleasePermits when the call ends.
func (r *Reach) WithPermits() *Reach {
	call := *r
	call.listingPermit = &permit{pool: r.roots.listingPermits}
	call.treePermit = &permit{pool: r.roots.treePermits}
	return &call
}

// ReleasePermits lets other calls hold many entries. This call takes a permit again if it needs one.
func (r *Reach) ReleasePermits() {
	r.listingPermit.release()
	r.treePermit.release()
}
