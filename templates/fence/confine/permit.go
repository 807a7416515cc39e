package confine

import (
	"context"
	"errors"
	"sync"
)

// A folder is sorted in memory, and a tree is checked whole before it is changed, so
// such a call takes memory for each entry. Past manyEntries it needs one of a few
// permits, which it keeps until it ends. Listings and trees have separate ones, so
// that no read waits for a long copy.

const (
	manyEntries    = 4096
	permitsPerKind = 2
)

// errNeedsPermit ends an attempt that must give up its locks before it waits: a call that has a permit may need them.
var errNeedsPermit = errors.New("the tree is large, and other large ones are in use")

// permits holds a value for each permit that is taken.
type permits chan struct{}

// permit is one call's use of a kind of permits. A call whose permit is nil needs none.
type permit struct {
	from permits
	// mutex is held during the wait, since the readers of one walk share the permit.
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
	case p.from <- struct{}{}:
		p.held = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tryTake reports whether the call has the permit, and does not wait for it.
func (p *permit) tryTake() bool {
	if p == nil {
		return true
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.held {
		select {
		case p.from <- struct{}{}:
			p.held = true
		default:
		}
	}
	return p.held
}

func (p *permit) release() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.held {
		<-p.from
		p.held = false
	}
}

// WithPermits returns the reach of a call that waits for a permit before it holds
// many entries. The caller must call ReleasePermits when the call ends.
func (r *Reach) WithPermits() *Reach {
	call := *r
	call.listingPermit = &permit{from: r.roots.listingPermits}
	call.treePermit = &permit{from: r.roots.treePermits}
	return &call
}

// ReleasePermits lets other calls hold many entries. This call takes a permit again if it needs one.
func (r *Reach) ReleasePermits() {
	r.listingPermit.release()
	r.treePermit.release()
}
