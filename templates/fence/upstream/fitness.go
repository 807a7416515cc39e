package upstream

import (
	"context"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// retireIfUnfit makes the checks that come before each call on a link that is there already.
// Afterwards the caller has either no link, or an open one whose listing and sandbox are up to date.
func (t *tool) retireIfUnfit(ctx context.Context, call *guard.Call, who *caller) error {
	l := who.link
	openErr := l.awaitOpen(ctx)
	if err := ctx.Err(); err != nil {
		return t.explain(ctx, err, child.Ending{}, false)
	}
	if openErr == nil && !l.hasEnded() {
		cause, err := t.findFault(ctx, call, l)
		if cause == "" {
			return err
		}
		who.retire(cause)
		return t.awaitSharedFiles(ctx, l)
	}
	if l.process == nil {
		who.retire("its session has ended")
		return nil
	}
	if err := who.backOff(ctx); err != nil {
		return t.explain(ctx, err, child.Ending{}, false)
	}
	return nil
}

// awaitSharedFiles waits until a retired child has ended, if the next one would write the same files.
func (t *tool) awaitSharedFiles(ctx context.Context, retired *lastingLink) error {
	exec := t.rules.Abilities().Exec
	if exec == nil || len(exec.WritePaths) == 0 && !exec.Unsandboxed {
		return nil
	}
	select {
	case <-retired.stopped:
		return nil
	case <-ctx.Done():
		return t.explain(ctx, ctx.Err(), child.Ending{}, false)
	}
}

// findFault says why an open link must be replaced, or returns "". An error ends the call.
func (t *tool) findFault(ctx context.Context, call *guard.Call, l *lastingLink) (cause string, err error) {
	if isSuspect := l.isSuspect.Swap(false); isSuspect || l.needsListing() {
		listCtx, cancel := listingContext(ctx, isSuspect)
		defer cancel()
		err := t.list(listCtx, l.link)
		if err != nil && ctx.Err() != nil {
			l.isSuspect.Store(true)
			return "", t.explain(ctx, err, child.Ending{}, false)
		}
		if err != nil {
			return "it no longer lists its tools", nil
		}
	}
	if l.process == nil {
		return "", nil
	}
	// This comes last, so that as little as possible can change between it and the call.
	isOutdated, err := l.process.Outdated(ctx, call)
	if isOutdated {
		return "the files in its roots have changed", nil
	}
	return "", err
}

// listingContext gives a suspect upstream at most half of the call's time, so that a new one can have the rest.
func listingContext(ctx context.Context, isSuspect bool) (context.Context, context.CancelFunc) {
	deadline, hasDeadline := ctx.Deadline()
	if !isSuspect || !hasDeadline {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, min(probeTime, time.Until(deadline)/2))
}

// backOff waits until the caller's broken child may be replaced, and then retires it.
func (c *caller) backOff(ctx context.Context) error {
	broken := c.link
	// Two children must not use the same files at once, so the old one has to be gone.
	select {
	case <-broken.stopped:
	case <-ctx.Done():
		return ctx.Err()
	}
	if broken.hasAnswered.Load() {
		c.failures = 0
	}
	select {
	case <-time.After(time.Until(broken.stoppedAt.Add(backOffAfter(c.failures)))):
	case <-ctx.Done():
		return ctx.Err()
	}
	c.failures++
	c.retire("it broke down")
	return nil
}

// backOffAfter returns the wait before a start, given the number of earlier failures in a row.
func backOffAfter(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	wait := firstBackOff
	for i := 1; i < failures && wait < lastBackOff; i++ {
		wait *= 2
	}
	return min(wait, lastBackOff)
}
