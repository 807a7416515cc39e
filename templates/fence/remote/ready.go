package remote

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/serve"
)

const (
	// checkTimeout bounds a check. It may outlast the request that started it, so that a slow connection can still be made.
	checkTimeout = 5 * time.Second
	// stateCheck is the state database's name in the log. No root can have it.
	stateCheck = "the state database"
)

// readiness answers /readyz. Anyone may ask, so the reply names nothing, and
// the stores get one check at a time however many requests there are.
type readiness struct {
	// serving is done once the server stops.
	serving context.Context
	remote  serve.Remote
	bounds  bounds

	mu     sync.Mutex
	latest *readyCheck
	// failing holds the names of the checks that failed last. Only the running check uses it.
	failing []string
}

// readyCheck is one run of all checks.
type readyCheck struct {
	// overdue is when requests stop waiting for it.
	overdue time.Time
	// done is closed once ready and ended are set.
	done  chan struct{}
	ready bool
	ended time.Time
}

func newReadiness(ctx context.Context, remote serve.Remote, b bounds) *readiness {
	return &readiness{serving: ctx, remote: remote, bounds: b}
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	check := r.current()
	ctx, cancel := context.WithDeadline(request.Context(), check.overdue)
	defer cancel()
	select {
	case <-check.done:
	case <-ctx.Done():
	}
	if check.hasEnded() && check.ready {
		_, _ = io.WriteString(w, "ok\n")
		return
	}
	http.Error(w, "not ready", http.StatusServiceUnavailable)
}

func (c *readyCheck) hasEnded() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// current returns the check that is running or has just ended, or else starts one.
func (r *readiness) current() *readyCheck {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == nil || (r.latest.hasEnded() && time.Since(r.latest.ended) >= r.bounds.readyAge) {
		r.latest = &readyCheck{overdue: time.Now().Add(r.bounds.readyTime), done: make(chan struct{})}
		go r.run(r.latest)
	}
	return r.latest
}

func (r *readiness) run(check *readyCheck) {
	slow := time.AfterFunc(r.bounds.readyTime, func() {
		r.remote.Log.Warn("not ready, since a check is slow to answer")
	})
	failures := r.failures()
	slow.Stop()
	if r.serving.Err() == nil {
		r.logChange(failures)
	}
	check.ready = len(failures) == 0
	check.ended = time.Now()
	close(check.done)
}

// failures runs the tools' checks and that of the state database at the same time.
func (r *readiness) failures() map[string]error {
	ctx, cancel := context.WithTimeout(r.serving, checkTimeout)
	defer cancel()
	var stateErr error
	var checking sync.WaitGroup
	if r.remote.Replicas != nil {
		checking.Go(func() { stateErr = r.remote.Replicas.Check(ctx) })
	}
	failures := r.remote.Guard.NotReady(ctx)
	checking.Wait()
	if stateErr != nil {
		failures[stateCheck] = stateErr
	}
	return failures
}

// logChange logs a failure only when it starts, since a balancer asks every few seconds.
func (r *readiness) logChange(failures map[string]error) {
	names := slices.Sorted(maps.Keys(failures))
	for _, name := range names {
		if !slices.Contains(r.failing, name) {
			r.remote.Log.Warn("not ready", "check", name, "error", failures[name])
		}
	}
	if len(names) == 0 && len(r.failing) > 0 {
		r.remote.Log.Info("ready again")
	}
	r.failing = names
}
