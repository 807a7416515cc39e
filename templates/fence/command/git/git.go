// Package git serves the git built-ins. They run the real git, in the basic sandbox.
//
// A repository's files are not trusted, and a root's patterns hold for its history too:
//
//   - The server finds the git folder itself, and uses only one that no tool can change (find.go).
//   - Settings turn off hooks, filters and all else that names a program (settings.go). Whatever
//     they miss fails, since the sandbox lets git run no file but itself.
//   - Git is first asked which paths a call is about. Each is checked against the policy,
//     and git then gets those that pass, as literal names (diff.go).
//   - A repository whose top or data is in a root for other roles is refused (repository.go).
//   - Git may write only its own folder, except in git_checkout.
//
// A commit's message, and whatever was committed under an allowed name, are not hidden.
package git

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// operation is the work of one built-in.
type operation struct {
	run func(context.Context, *repository) (reply string, err error)
	// readsFiles is whether git needs the files of the work tree.
	readsFiles bool
}

var operations = map[string]operation{
	policy.GitStatusBuiltin:       {run: showStatus, readsFiles: true},
	policy.GitDiffUnstagedBuiltin: {run: showUnstaged, readsFiles: true},
	policy.GitDiffStagedBuiltin:   {run: showStaged},
	policy.GitDiffBuiltin:         {run: showDiff, readsFiles: true},
	policy.GitShowBuiltin:         {run: showCommit},
	policy.GitLogBuiltin:          {run: listCommits},
	policy.GitBranchBuiltin:       {run: listBranches},
	policy.GitAddBuiltin:          {run: stage, readsFiles: true},
	policy.GitResetBuiltin:        {run: unstage, readsFiles: true},
	policy.GitCommitBuiltin:       {run: commit, readsFiles: true},
	policy.GitCreateBranchBuiltin: {run: createBranch},
	policy.GitCheckoutBuiltin:     {run: switchBranch, readsFiles: true},
}

// running is a semaphore for the calls of all git tools. With maxListing it bounds their memory.
var running = make(chan struct{}, 2)

// tool holds what is the same for all calls of one built-in.
type tool struct {
	operation
	setup   guard.Setup
	command *command.Command
	linking command.Linking
	finder  *finder
	// changes is whether the tool changes the repository.
	changes bool
}

// New makes the handler of a git built-in.
func New(_ context.Context, setup guard.Setup) (guard.Handler, error) {
	op, known := operations[setup.Tool.Builtin]
	if !known {
		return nil, fmt.Errorf("%q is no git built-in", setup.Tool.Builtin)
	}
	prepared, err := command.Prepare(setup)
	if err != nil {
		return nil, err
	}
	t := &tool{operation: op, setup: setup, command: prepared, changes: setup.Tool.Abilities().ChangesRoots}
	t.linking, err = linkingOf(prepared.ProgramFile())
	if err != nil {
		return nil, &policy.Refusal{
			Reason: policy.ReasonExec,
			Cause:  fmt.Sprintf("%s needs git itself, and the git on the server's PATH is a script or cannot be read (%v)", setup.Tool.Name, err),
			Next:   "Tell the user, who can put the folder of the real git first in PATH.",
			Rule:   setup.Tool.Address(),
		}
	}
	t.finder, err = guard.AtStartUp(setup, func() (*finder, error) { return newFinder(setup), nil })
	return t.serve, err
}

func (t *tool) serve(ctx context.Context, call *guard.Call) (guard.Result, error) {
	r, err := t.locate(call)
	if err != nil {
		return guard.Result{}, err
	}
	var reply string
	work := func() (err error) {
		reply, err = t.work(ctx, r)
		return err
	}
	if t.changes {
		// No other tool may change the files between the checks and git's own work.
		err = r.served.Exclusively(ctx, work)
	} else {
		err = work()
	}
	if _, failed := errors.AsType[*failure](err); failed && r.borrowsObjects() {
		err = fmt.Errorf("%w\nSandbox: this repository borrows objects from another, which git can read only if the tool has it in read_paths", err)
	}
	return guard.Text(t.command.WithMountNames(reply)), err
}

func (t *tool) work(ctx context.Context, r *repository) (reply string, err error) {
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if err := r.open(ctx); err != nil {
		return "", err
	}
	defer r.session.Close()
	return t.run(ctx, r)
}

func refuse(reason policy.Reason, cause, next string) *policy.Refusal {
	return &policy.Refusal{Reason: reason, Cause: cause, Next: next}
}
