package serve

import (
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/sync/semaphore"
)

const (
	maxSubscriptions        = 4096
	maxSubscriptionsPerUser = 256

	// maxListens leaves most of a remote server's connections for other requests.
	maxListens = 1024
	// maxListenWeight bounds the memory that a remote caller's subscriptions/listen holds for as long
	// as it lasts. A larger request would also keep a share of the memory that other large requests wait for.
	maxListenWeight = 64 << 10
	// listenUnit is the weight for which a listen on stdio counts as one. All together stay below largeLineWeight,
	// from which the server waits with reading. It would wait for ever, since only what it reads can end a listen.
	listenUnit = largeLineWeight / 2 / maxListens
)

var (
	errTooManySubscriptions = &jsonrpc.Error{
		Code: jsonrpc.CodeInternalError,
		Message: fmt.Sprintf("Refused (limit): a user has at most %d subscriptions, and the server %d. End some first.",
			maxSubscriptionsPerUser, maxSubscriptions),
	}
	errListenTooLarge = &jsonrpc.Error{
		Code:    jsonrpc.CodeInvalidParams,
		Message: "Refused (limit): the request is too large to keep open. Listen to fewer URIs in each request.",
	}
	errTooManyListens = &jsonrpc.Error{
		Code:    jsonrpc.CodeInternalError,
		Message: "Refused (limit): too many clients are listening. Try again later.",
	}
)

// quota enforces the limits on subscriptions, and on the requests of subscriptions/listen.
type quota struct {
	listens *semaphore.Weighted

	mu    sync.Mutex
	total int
	// byUser counts the subscriptions of each user who has any.
	byUser map[string]int
}

func newQuota() *quota {
	return &quota{listens: semaphore.NewWeighted(maxListens), byUser: map[string]int{}}
}

// take counts one more subscription of the user's. It returns false if there is no room.
func (q *quota) take(user string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.total >= maxSubscriptions || q.byUser[user] >= maxSubscriptionsPerUser {
		return false
	}
	q.total++
	q.byUser[user]++
	return true
}

func (q *quota) release(user string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.total--
	q.byUser[user]--
	if q.byUser[user] == 0 {
		delete(q.byUser, user)
	}
}

// takeListen counts a listen until release is called, or refuses it.
func (q *quota) takeListen(exchange *Exchange) (release func(), err error) {
	var units int64 = 1
	switch {
	case !exchange.Caller.Remote:
		units += int64(exchange.Weight / listenUnit)
	case exchange.Weight > maxListenWeight:
		return nil, errListenTooLarge
	}
	if !q.listens.TryAcquire(units) {
		return nil, errTooManyListens
	}
	return func() { q.listens.Release(units) }, nil
}
