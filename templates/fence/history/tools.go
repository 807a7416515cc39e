package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// tool is list_changes or undo_change.
type tool struct {
	setup     guard.Setup
	state     *state.State
	summaries *summaries
}

// New is the [guard.Factory] of list_changes and undo_change.
func New(_ context.Context, setup guard.Setup) (guard.Handler, error) {
	opened, err := state.Open(state.Config{
		Site:       setup.Site,
		Getenv:     setup.Getenv,
		Places:     slices.Concat(setup.Roots, setup.Reach.MissingRoots()),
		Describing: setup.Describing,
		Log:        setup.Log,
	})
	if err != nil {
		return nil, err
	}
	t := tool{setup: setup, state: opened, summaries: &summaries{byEntry: map[entryVersion]string{}}}
	if setup.Tool.Builtin == policy.UndoChangeBuiltin {
		return t.undo, nil
	}
	return t.list, nil
}

// ownHeadings leaves the headings of the entries that this build made for the caller.
func (t tool) ownHeadings(call *guard.Call, headings []state.Heading) []state.Heading {
	user := call.Caller.User()
	// The operator's entries have no user, and neither has one whose heading cannot be read.
	return slices.DeleteFunc(headings, func(heading state.Heading) bool {
		return heading.Origin.Server != t.setup.Policy.Build || heading.Origin.User != user
	})
}

const (
	// smallEntry is the size of a file up to which an entry's memory is not counted.
	smallEntry = 64 << 10
	// entryCopies is about how many bytes of memory a byte of an entry's file takes once it is parsed and used.
	entryCopies = 8
)

// reserveFor waits until the call may load the entry.
func reserveFor(ctx context.Context, call *guard.Call, heading state.Heading) error {
	if heading.FileSize <= smallEntry {
		return ctx.Err()
	}
	return call.Reserve(ctx, entryCopies*heading.FileSize)
}

// loadInRoots loads an entry. It reports false unless that can be read, and all of its paths are in the tool's roots.
func (t tool) loadInRoots(call *guard.Call, heading state.Heading) (state.Entry, bool) {
	entry, found := t.state.Load(heading)
	served := map[string]bool{}
	for _, folder := range call.Folders() {
		served[folder.Location().Place] = true
	}
	isOutside := func(at confine.Location) bool {
		// A root may have been declared around the path since the entry was made.
		path, inReach := call.Reach().PathAt(at)
		return !served[at.Place] || !inReach || t.setup.Grant.Hides(path.Place().Root.Name)
	}
	if !found || entry.Problem != nil || slices.ContainsFunc(locationsOf(entry), isOutside) {
		return state.Entry{}, false
	}
	return entry, true
}

// viewOf shows paths as the caller may send them, and hides those that the policy denies today.
func viewOf(call *guard.Call) view {
	return func(at confine.Location) (string, bool) {
		path, inReach := call.Reach().PathAt(at)
		if !inReach || path.Check(policy.Read) != nil {
			return "", false
		}
		return path.Absolute(), true
	}
}

// undo serves undo_change. In a rehearsal its reply is what the user is asked about.
func (t tool) undo(ctx context.Context, call *guard.Call) (guard.Result, error) {
	entry, err := t.undoable(ctx, call)
	if err != nil {
		return guard.Result{}, err
	}
	shown := viewOf(call)
	paths, hidden := shown.paths(entry)
	call.NoteUndo(guard.Undo{ID: entry.ID, Paths: paths})
	transaction := t.state.Begin(originOf(t.setup.Policy, t.setup.Tool.Name, call.Caller))
	defer transaction.Close()
	run := transaction.Undo
	if call.Rehearsal {
		run = transaction.CheckUndo
	}
	if _, err := run(ctx, call.Reach(), entry.ID, false); err != nil {
		return guard.Result{}, explainToModel(entry, hidden > 0, err)
	}
	if call.Rehearsal {
		return question(shown, entry)
	}
	call.NoteChange(transaction.ID())
	return guard.Text(fmt.Sprintf("Successfully undid %s: %s\n[This undo is change %s.]", entry.ID, shown.summary(entry), transaction.ID())), nil
}

// explainToModel rewords the errors of an undo that could name a denied path, or an entry that is not the caller's.
// It also replaces the usual advice for a refused path, since an undo cannot use another.
func explainToModel(entry state.Entry, hidesPaths bool, err error) error {
	_, isPartlyMade := errors.AsType[*confine.ReversalError](err)
	_, hasChanged := errors.AsType[*confine.ChangedError](err)
	refusal, isRefused := errors.AsType[*policy.Refusal](err)
	switch {
	case hidesPaths && isPartlyMade:
		return fmt.Errorf("the undo of change %s failed, and is partly made; tell the user", entry.ID)
	case hidesPaths:
		return refuse(policy.ReasonPath, "change "+entry.ID+" has "+hiddenName+", and was not undone", "Tell the user.")
	case errors.Is(err, state.ErrInUse), errors.Is(err, state.ErrUndone):
		return refuse(policy.ReasonArgument, "change "+entry.ID+" is still being made, or something else is undoing it", "List your changes again.")
	case isRefused && refusal.Reason == policy.ReasonPath && !hasChanged:
		advised := *refusal
		advised.Next = "Nothing was undone. Tell the user, who can run the server with --undo " + entry.ID + " to see what is in the way."
		return &advised
	}
	return err
}

// undoable returns the entry that the call names, if it is the caller's and has not been undone.
func (t tool) undoable(ctx context.Context, call *guard.Call) (state.Entry, error) {
	headings, err := t.state.Headings()
	if err != nil {
		return state.Entry{}, err
	}
	headings = t.ownHeadings(call, headings)
	id := call.Arg("id").Text()
	find := func(id string) int {
		return slices.IndexFunc(headings, func(heading state.Heading) bool { return heading.ID == id })
	}
	unknown := refuse(policy.ReasonArgument, fmt.Sprintf("you have no change with the id %.64q", id), "Use an id from the list of your changes.")
	i := find(id)
	if i < 0 {
		return state.Entry{}, unknown
	}
	if err := reserveFor(ctx, call, headings[i]); err != nil {
		return state.Entry{}, err
	}
	entry, found := t.loadInRoots(call, headings[i])
	if !found {
		return state.Entry{}, unknown
	}
	undoneBy := entry.UndoneBy
	if undoneBy == "" {
		return entry, nil
	}
	next := "Ask the user before you make that change again."
	if find(undoneBy) >= 0 {
		next = "To make it again, undo " + undoneBy + "."
	}
	return state.Entry{}, refuse(policy.ReasonArgument, "change "+id+" has been undone already", next)
}

// question shows all that the undo takes back. Like the guard, it refuses what is too long to be shown whole.
func question(shown view, entry state.Entry) (guard.Result, error) {
	heading := fmt.Sprintf("It takes back what %s did at %s:", plaintext.Printable(entry.Origin.Tool), timeOf(entry.Heading))
	text := heading + "\n" + strings.Join(shown.actions(entry), "\n")
	// This leaves room for the guard's own lines.
	if len(text) > guard.MaxChangesText-int(policy.KiB) {
		return guard.Result{}, refuse(policy.ReasonApproval, "change "+entry.ID+" has too many paths to show to the user", "Ask the user to run the server with --undo "+entry.ID+".")
	}
	return guard.Text(text), nil
}

func refuse(reason policy.Reason, cause, next string) error {
	return &policy.Refusal{Reason: reason, Cause: cause, Next: next}
}
