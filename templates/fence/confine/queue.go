package confine

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// claim is a path, with all that is below it, that a change uses.
type claim struct {
	// prefix is the host path after [policy.Fold], so that two spellings of one name conflict. It ends in a slash.
	prefix string
	// readOnly claims do not conflict with each other.
	readOnly bool
}

// claimTree claims the entry and all below it, to change them.
func claimTree(f File) claim {
	key := policy.Fold(filepath.ToSlash(f.HostPath()))
	return claim{prefix: strings.TrimSuffix(key, "/") + "/"}
}

// claimFolder claims a folder, but nothing that it holds. It does so by claiming a name in it that no entry can have.
func claimFolder(dir string) claim {
	key := policy.Fold(filepath.ToSlash(dir))
	return claim{prefix: strings.TrimSuffix(key, "/") + "/\x00/"}
}

func (c claim) conflictsWith(other claim) bool {
	overlap := strings.HasPrefix(c.prefix, other.prefix) || strings.HasPrefix(other.prefix, c.prefix)
	return overlap && (!c.readOnly || !other.readOnly)
}

// queue runs calls whose claims conflict in the order in which they came, and all others at once.
// A call names all its claims together and waits only for earlier calls, so there is no deadlock.
type queue struct {
	mu      sync.Mutex
	tickets []*ticket
}

// ticket is a call that is waiting or running.
type ticket struct {
	claims []claim
	done   chan struct{}
}

// wait returns when every earlier call with a conflicting claim has ended.
// Unless it fails, the caller must call release exactly once.
func (q *queue) wait(ctx context.Context, claims ...claim) (release func(), err error) {
	mine := &ticket{claims: claims, done: make(chan struct{})}
	q.mu.Lock()
	var earlier []*ticket
	for _, other := range q.tickets {
		if slices.ContainsFunc(claims, other.conflictsWith) {
			earlier = append(earlier, other)
		}
	}
	q.tickets = append(q.tickets, mine)
	q.mu.Unlock()

	release = func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.tickets = slices.DeleteFunc(q.tickets, func(t *ticket) bool { return t == mine })
		close(mine.done)
	}
	for _, other := range earlier {
		select {
		case <-other.done:
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (t *ticket) conflictsWith(c claim) bool { return slices.ContainsFunc(t.claims, c.conflictsWith) }
