package named

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/command/namespace"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Child returns the factory of an upstream's child that has a named sandbox.
// It rehearses the sandbox, and falls back, as for a command.
func Child(parts Parts) child.Factory {
	return func(ctx context.Context, setup guard.Setup) (child.Starter, error) {
		r, err := newRunner(ctx, setup, parts)
		switch {
		case err != nil:
			return nil, err
		case r.fellBack:
			return r.command.StartChild, nil
		}
		return r.startChild, nil
	}
}

// process is an upstream's child. It implements [child.Process].
type process struct {
	*call
	// digests are those of the scans from which the sandbox was made.
	digests []uint64
	// Closing stop ends the command in good order. kill ends it at once, and spoils its changes.
	stop chan struct{}
	kill context.CancelFunc
	// ended is closed once outcome and err are set.
	ended   chan struct{}
	outcome namespace.Outcome
	err     error
}

func (r *runner) startChild(ctx context.Context, request *guard.Call, streams child.Streams) (child.Process, error) {
	p := &process{call: r.newCallFor(request), stop: make(chan struct{}), ended: make(chan struct{})}
	if err := p.start(ctx, request, streams); err != nil {
		p.Discard()
		return nil, err
	}
	return p, nil
}

func (p *process) start(ctx context.Context, request *guard.Call, streams child.Streams) (err error) {
	p.launch, err = p.command.Launch(request, p.sandboxEnv())
	if err != nil {
		return err
	}
	box, err := namespace.StartWith(namespace.Streams(streams), p.exec.Network)
	if err != nil {
		return p.explainFailure(err)
	}
	spec, err := p.prepare(ctx)
	if err != nil {
		box.Close()
		return p.explainFailure(err)
	}
	spec.Stop = p.stop
	spec.Lasting = !p.setup.Tool.Abilities().Upstream.PerCall
	p.digests = p.scanDigests()
	if spec.Lasting {
		// Only the changes of a command need its whole scan, which is as large as the list of the root's files.
		for _, r := range p.roots {
			r.layer.Scan = &confine.Scan{Hidden: r.layer.Scan.Hidden}
		}
		// It is diagnosed only after a call has failed.
		p.failed = true
	}
	alive, kill := context.WithCancel(context.WithoutCancel(ctx))
	p.kill = kill
	go func() {
		defer close(p.ended)
		defer box.Close()
		p.outcome, p.err = p.runIn(alive, box, spec)
	}()
	return nil
}

func (c *call) scanDigests() []uint64 {
	var digests []uint64
	for _, r := range c.roots {
		digests = append(digests, r.layer.Scan.Digest)
	}
	return digests
}

// Outdated scans the roots again. Any new, removed or replaced name counts, denied or not,
// because an overlay goes on showing what it found under a name when it first looked.
func (p *process) Outdated(ctx context.Context, request *guard.Call) (bool, error) {
	if len(p.setup.Tool.Roots) == 0 {
		return false, nil
	}
	grants, err := p.command.Grants(request.Folders())
	if err != nil {
		return false, err
	}
	current := &call{runner: p.runner}
	defer current.Discard()
	if err := current.openRoots(grants.Folders); err != nil {
		return false, err
	}
	if err := current.scanRoots(ctx); err != nil {
		return false, err
	}
	return !slices.Equal(p.digests, current.scanDigests()), nil
}

func (p *process) Explain(lines []string, room int) string {
	var causes []command.Cause
	if proxy := p.proxy.Load(); proxy != nil {
		causes = (*proxy).TakeCauses()
	}
	causes = append(causes, p.diagnose(namespace.Outcome{}, lines)...)
	return strings.TrimPrefix(p.command.Report(causes, room), "\n")
}

func (p *process) Stop(ctx context.Context, grace time.Duration) child.Ending {
	defer p.kill()
	stopWatching := context.AfterFunc(ctx, p.kill)
	defer stopWatching()
	select {
	case <-p.ended:
	case <-time.After(grace):
		close(p.stop)
		<-p.ended
	}
	switch status := p.outcome.Status; {
	case errors.Is(p.err, context.Canceled):
		return child.Ending{}
	case p.err != nil:
		p.err = p.explainFailure(p.err)
		return child.Ending{Err: p.err}
	case p.outcome.Passed != namespace.NoLimit:
		return child.Ending{Err: p.refuseLimit(p.outcome.Passed)}
	case p.outcome.Stopped:
		return child.Ending{}
	case status.Exited():
		return child.Ending{Status: fmt.Sprintf("exit status %d", status.ExitStatus())}
	}
	return child.Ending{Status: fmt.Sprintf("signal: %s", p.outcome.Status.Signal())}
}

func (p *process) Conclude(ctx context.Context, request *guard.Call, outcome child.Outcome) (guard.Result, error) {
	defer p.discardUnlessAsked()
	p.answer = &outcome.Reply
	p.failed = outcome.Reply.IsError
	p.causes = append(p.causes, p.diagnose(p.outcome, outcome.ErrorLines)...)
	switch {
	case !outcome.Answered:
		return p.reply("", changedNothing), nil
	case p.outcome.Passed != namespace.NoLimit:
		return p.Refuse(p.refuseLimit(p.outcome.Passed)), nil
	case p.err != nil && ctx.Err() != nil:
		return p.replyUnapplied(ctx.Err()), nil
	case p.err != nil:
		return p.replyUnapplied(p.err), nil
	case !p.outcome.Status.Exited() && !p.outcome.Stopped:
		return p.replyUnapplied(fmt.Errorf("the upstream was ended after its answer (signal: %s)", p.outcome.Status.Signal())), nil
	}
	return p.settle(ctx, request)
}

// replyUnapplied returns the reply of a child that answered, and then did not end well. The answer stands if it wrote no root.
func (p *process) replyUnapplied(cause error) guard.Result {
	if p.uses(written) {
		return p.notApplied(cause)
	}
	return p.reply("", changedNothing)
}

func (p *process) Release() { p.Discard() }
