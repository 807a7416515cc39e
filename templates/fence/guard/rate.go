package guard

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// recentCalls is a sliding window for each user. A token bucket would let twice
// the stated number through in one period.
type recentCalls struct {
	mu     sync.Mutex
	starts map[string][]time.Time
	swept  time.Time
}

// wait returns how long it is until a call of the user would be admitted.
func (r *recentCalls) wait(user string, rate policy.Rate) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return waitAfter(r.starts[user], rate)
}

func waitAfter(starts []time.Time, rate policy.Rate) time.Duration {
	if rate.Calls == 0 || len(starts) < rate.Calls {
		return 0
	}
	return max(rate.Per-time.Since(starts[0]), 0)
}

// admit counts a call, or says how long it is until one would be admitted.
func (r *recentCalls) admit(user string, rate policy.Rate) (wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.starts == nil {
		r.starts = map[string][]time.Time{}
	}
	if now.Sub(r.swept) > rate.Per {
		r.swept = now
		maps.DeleteFunc(r.starts, func(_ string, starts []time.Time) bool { return now.Sub(starts[len(starts)-1]) >= rate.Per })
	}
	starts := r.starts[user]
	if wait := waitAfter(starts, rate); wait > 0 {
		return wait
	}
	if len(starts) == rate.Calls {
		starts = starts[1:]
	}
	r.starts[user] = append(starts, now)
	return 0
}

func (t *Tool) checkRate(_ context.Context, call *Call) error {
	if t.rules.Rate.Calls == 0 {
		return nil
	}
	if wait := t.recent.admit(call.Caller.User(), t.rules.Rate); wait > 0 {
		return t.refuseRate(wait)
	}
	return nil
}

func (t *Tool) refuseRate(wait time.Duration) error {
	rate := t.rules.Rate
	return &policy.Refusal{
		Reason: policy.ReasonLimit,
		Cause:  fmt.Sprintf("%s allows %d calls in %s", t.Name, rate.Calls, policy.FormatDuration(rate.Per)),
		Next:   fmt.Sprintf("Try again in %s.", (wait + time.Second - 1).Truncate(time.Second)),
	}
}
