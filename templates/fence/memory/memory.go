// Package memory is the memory tool: six commands on a mounted root, whose files
// lie in a folder or a database. The guard has checked every path before a
// command runs, and nothing here decodes one again.
package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// New returns the factory of the tool, on the store that open gives.
func New(open Opener) guard.Factory {
	return func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		root := setup.Policy.Root(setup.Tool.Roots[0])
		if len(setup.Reach.Folders()) == 0 {
			return nil, &policy.Refusal{
				Reason: policy.ReasonPath,
				Cause:  "the folder behind " + root.Mount + " does not exist",
				Next:   "Tell the user, and go on without memory.",
			}
		}
		store, err := open(ctx, setup)
		if err != nil {
			return nil, err
		}
		t := &tool{store: store, root: root, reach: setup.Reach, log: setup.Log}
		if root.ExpireAfter > 0 && setup.Tool.Writes(setup.Grant, root.Name) {
			t.startExpiry(ctx)
		}
		return t.handle, nil
	}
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
	tree  Tree
	root  *policy.Root
	reach *confine.Reach
	log   *slog.Logger
}

func (t *tool) handle(ctx context.Context, call *guard.Call) (guard.Result, error) {
	var run func(command) (string, error)
	transact := t.store.Change
	switch name := call.Arg(policy.ActionParam).Text(); name {
	case "view":
		run, transact = command.view, t.store.Look
	case "create":
		run = command.create
	case "str_replace":
		run = command.replace
	case "insert":
		run = command.insert
	case "delete":
		run = command.delete
	case "rename":
		run = command.rename
	default:
		return guard.Result{}, fmt.Errorf("there is no command %q", name)
	}
	if call.Rehearsal {
		transact = t.rehearse
	}
	owner := SharedOwner
	if t.root.PerUser {
		owner = call.Caller.User()
	}
	var reply string
	err := transact(ctx, owner, func(tree Tree) (err error) {
		reply, err = run(command{call, tree, t.root, t.reach.As(owner), t.log})
		return err
	})
	return guard.Text(reply), err
}

func (c command) top() policy.Path { return c.reach.Folders()[0].Rules() }

// find is Stat, for which a missing name is no error. With a trailing slash, a name is only that of a folder.
func (c command) find(file confine.File) (entry Entry, found bool, err error) {
	entry, err = c.tree.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return entry, false, nil
	}
	return entry, err == nil && (entry.Type.IsDir() || !file.Rules().WantsFolder()), err
}

// descend returns the path of an entry below a folder. It is not checked.
func descend(folder policy.Path, relative string) policy.Path {
	for name := range strings.SplitSeq(relative, "/") {
		folder = folder.Child(name)
	}
	return folder
}

// sentence is an error in the wording that models know from Anthropic's memory tool.
type sentence string

func (s sentence) Error() string { return string(s) }

func fail(format string, args ...any) error { return sentence(fmt.Sprintf(format, args...)) }

const (
	missing      = "The path %s does not exist"
	missingRetry = missing + ". Please provide a valid path."
)
