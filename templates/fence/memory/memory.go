// Package memory implements the memory tool: six commands on a mounted root, whose files
// are in a folder, a database or a bucket. The guard has checked every path before a
// command runs, and nothing here decodes one again.
package memory

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// New returns the factory of the tool, on the store that open gives. However often
// a server calls it, a root has one store. The first mode that writes the root starts its one sweep.
func New(open Opener) guard.Factory {
	return func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		root := RootOf(setup)
		if len(setup.Reach.Folders()) == 0 {
			return nil, &policy.Refusal{
				Reason: policy.ReasonPath,
				Cause:  "the folder behind " + root.Mount + " does not exist",
				Next:   "Tell the user, and go on without memory.",
			}
		}
		shared, err := share(ctx, setup, open)
		if err != nil {
			return nil, err
		}
		if setup.Describing {
			return describedOnly, nil
		}
		t := &tool{store: shared.storeFor(setup), root: root, reach: setup.Reach, log: setup.Log}
		if root.ExpireAfter > 0 && setup.Tool.Writes(setup.Grant, root.Name) && !shared.sweeping {
			shared.sweeping = true
			t.startExpiry(ctx)
		}
		return t.handle, nil
	}
}

// RootOf returns the memory tool's root. The tool has exactly one.
func RootOf(setup guard.Setup) *policy.Root { return setup.Policy.Root(setup.Tool.Roots[0]) }

// describedOnly stands in for the handler under --describe, when no store is open.
func describedOnly(context.Context, *guard.Call) (guard.Result, error) {
	return guard.Result{}, errors.New("the server was started only to describe itself")
}

type tool struct {
	store Store
	root  *policy.Root
	reach *confine.Reach
	log   *slog.Logger
}

// command is one call, inside its transaction.
type command struct {
	*guard.Call
	ctx   context.Context
	tree  Tree
	root  *policy.Root
	reach *confine.Reach
	log   *slog.Logger
	// reserved is how many bytes of memory the command may use.
	reserved int64
}

var commands = map[string]func(command) (string, error){
	"view":        command.view,
	"create":      command.create,
	"str_replace": command.replace,
	"insert":      command.insert,
	"delete":      command.delete,
	"rename":      command.rename,
}

func (t *tool) handle(ctx context.Context, call *guard.Call) (guard.Result, error) {
	name := call.Arg(policy.ActionParam).Text()
	run := commands[name]
	if run == nil {
		return guard.Result{}, fmt.Errorf("there is no command %q", name)
	}
	transact := t.store.Change
	if call.Rehearsal {
		transact = t.rehearse
	} else if name == "view" {
		transact = t.store.Look
	}
	owner := SharedOwner
	if t.root.PerUser {
		owner = call.Caller.User()
	}
	var reply string
	err := withEnoughMemory(ctx, call, func(reserved int64) error {
		return transact(ctx, owner, func(tree Tree) (err error) {
			reply, err = run(command{
				Call:     call,
				ctx:      ctx,
				tree:     tree,
				root:     t.root,
				reach:    t.reach.As(owner),
				log:      t.log,
				reserved: reserved,
			})
			return err
		})
	})
	return guard.Text(reply), err
}

// top returns the path of the root's mount.
func (c command) top() policy.Path { return c.reach.Folders()[0].Rules() }

// commandError is an error in the wording that models know from Anthropic's memory tool.
type commandError string

func (e commandError) Error() string { return string(e) }

func fail(format string, args ...any) error { return commandError(fmt.Sprintf(format, args...)) }

// These are the formats of the error for a path that does not exist. The commands view and str_replace use the longer one.
const (
	missingShort = "The path %s does not exist"
	missingLong  = missingShort + ". Please provide a valid path."
)
