package guard

import (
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
	if len(starts) == rate.Calls {
		if wait = rate.Per - now.Sub(starts[0]); wait > 0 {
			return wait
		}
		starts = starts[1:]
	}
	r.starts[user] = append(starts, now)
	return 0
}

func (t *Tool) checkRate(call *Call) error {
	rate := t.rules.Rate
	if rate.Calls == 0 {
		return nil
	}
	wait := t.recent.admit(call.Caller.User(), rate)
	if wait == 0 {
		return nil
	}
	return &policy.Refusal{
		Reason: policy.ReasonLimit,
		Cause:  fmt.Sprintf("%s allows %d calls in %s", t.Name, rate.Calls, policy.FormatDuration(rate.Per)),
		Next:   fmt.Sprintf("Try again in %s.", (wait + time.Second - 1).Truncate(time.Second)),
	}
}
