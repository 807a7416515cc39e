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
// So a denied file cannot be read, a root that is for other roles does not exist, and no denied or protected name
// changes or appears. A timeout, a cancellation, a limit or a death by signal applies nothing. The sandbox
// makes a forbidden change fail at once where it can, but the guard is step 4.
//
// An upstream's child takes the same steps (child.go). One that lasts for many calls writes no root, and so ends after step 2.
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
	return With(Parts{})(ctx, setup)
}

// Parts are what only some commands need. They are handed in, so that other servers do not link them.
type Parts struct {
	// Proxy is for a command that has a list of hosts.
	Proxy func(hosts []string) (command.Proxy, error)
	// Toolchains finds those of a command that has any.
	Toolchains func(context.Context, guard.Setup) (command.Toolchains, error)
}

// With is New for a command that needs some of the parts.
func With(parts Parts) guard.Factory {
	return func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		r, err := newRunner(ctx, setup, parts)
		switch {
		case err != nil:
			return nil, err
		case r.fellBack:
			return r.command.Run, nil
		}
		return r.serve, nil
	}
}

// findToolchains returns those of the tool. Without the part they are all missing, which does not stop a tool.
func (p Parts) findToolchains(ctx context.Context, setup guard.Setup) (command.Toolchains, error) {
	switch {
	case len(setup.Tool.Abilities().Exec.Toolchains) == 0:
		return command.Toolchains{}, nil
	case p.Toolchains == nil:
		setup.Log.Warn("the command gets no toolchain, since this handler cannot find any")
		return command.Toolchains{}, nil
	}
	return p.Toolchains(ctx, setup)
}

func newRunner(ctx context.Context, setup guard.Setup, parts Parts) (*runner, error) {
	toolchains, err := parts.findToolchains(ctx, setup)
	if err != nil {
		return nil, err
	}
	prepared, err := command.PrepareNamed(setup, toolchains)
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
		if parts.Proxy == nil {
			return nil, errors.New("it has a list of hosts, and this handler has no proxy")
		}
		r.hosts, err = parts.Proxy(r.exec.Hosts)
		if err != nil {
			return nil, err
		}
	}
	if shortfall := r.rehearse(ctx); shortfall != nil {
		r.fellBack = true
		r.command, err = fallBack(setup, toolchains, *shortfall)
	}
	return r, err
}

// runner holds what is the same for all calls of one tool.
type runner struct {
	setup   guard.Setup
	exec    *policy.Exec
	command *command.Command
	// fellBack is set if the named sandbox cannot be had. command then runs in the basic one, and the rest is not used.
	fellBack bool
	// links are those that lead to what the command is granted.
	links []namespace.Link
	// hosts is nil unless the command has a list of hosts.
	hosts command.Proxy
	// state is nil if the command neither writes a root nor has one as scratch.
	state *state.State
}
