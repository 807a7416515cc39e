// Package named runs a command in a named sandbox, where a call is a transaction.
//
// A call goes through these steps:
//
//  1. Each root in reach is scanned for what its patterns deny and protect (package confine).
//  2. The program runs in namespaces of its own, with each root on an overlay
//     that hides what is denied and catches every change (package namespace).
//  3. When its last process is gone, the changes are read from the overlays (package stage).
//  4. They are judged as a file tool's would be, checked for conflicts, and applied under
//     a journal, all of them or none (packages confine and state).
//
// So a denied file cannot be read, and no denied or protected name changes or appears. A timeout,
// a cancellation, a limit or a death by signal applies nothing. The sandbox makes a forbidden change
// fail at once where it can, but the guard is step 4.
//
// What a command does in write_paths or over the network is neither judged nor undone. A denied file
// that another program creates or moves during the call may be readable. docs/sandbox.md lists the rest.
package named

import (
	"context"
	"errors"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/namespace"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// New makes the handler of a command that has a named sandbox. It rehearses the
// sandbox first, and does what the sandbox's fallback says if that fails.
func New(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
	noProxy := func([]string) (command.Proxy, error) {
		return nil, errors.New("it has a list of hosts, and this handler has no proxy")
	}
	return newHandler(ctx, setup, noProxy)
}

// WithProxy is New for a command that has a list of hosts. The proxy is handed in, so that other servers do not link it.
func WithProxy(open func(hosts []string) (command.Proxy, error)) guard.Factory {
	return func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		return newHandler(ctx, setup, open)
	}
}

func newHandler(ctx context.Context, setup guard.Setup, openProxy func(hosts []string) (command.Proxy, error)) (guard.Handler, error) {
	prepared, err := command.Prepare(setup)
	if err != nil {
		return nil, err
	}
	r := &runner{setup: setup, exec: setup.Tool.Abilities().Exec, command: prepared}
	for _, path := range prepared.SpelledPaths() {
		for _, link := range namespace.LinksTo(path) {
			if !slices.Contains(r.links, link) {
				r.links = append(r.links, link)
			}
		}
	}
	if len(r.exec.Hosts) > 0 && !r.exec.Network {
		r.hosts, err = openProxy(r.exec.Hosts)
		if err != nil {
			return nil, err
		}
	}
	if lack := r.rehearse(ctx); lack != nil {
		return fallBack(ctx, setup, *lack)
	}
	return r.serve, nil
}

// runner holds what is the same for all calls of one tool.
type runner struct {
	setup   guard.Setup
	exec    *policy.Exec
	command *command.Command
	// links are those that lead to what the command is granted.
	links []namespace.Link
	// hosts is nil unless the command has a list of hosts.
	hosts command.Proxy
	// state is nil if the command neither writes a root nor has one as scratch.
	state *state.State
}
