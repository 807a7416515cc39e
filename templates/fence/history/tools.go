package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// tool is list_changes or undo_change.
type tool struct {
	setup guard.Setup
	state *state.State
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
	t := tool{setup: setup, state: opened}
	if setup.Tool.Builtin == policy.UndoChangeBuiltin {
		return t.undo, nil
	}
	return t.list, nil
}

// ownEntries returns the entries that the caller may know of, newest first.
func (t tool) ownEntries(call *guard.Call) ([]state.Entry, error) {
	entries, err := t.state.Entries()
	user := call.Caller.User()
	served := map[string]bool{}
	for _, folder := range call.Folders() {
		served[folder.Location().Place] = true
	}
	isOutside := func(at confine.Location) bool { return !served[at.Place] }
	// The operator's entries have no user, and neither has one that cannot be read.
	isForeign := func(entry state.Entry) bool {
		return entry.Origin.Server != t.setup.Policy.Build || entry.Origin.User != user || slices.ContainsFunc(locationsOf(entry), isOutside)
	}
	return slices.DeleteFunc(entries, isForeign), err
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

// list serves list_changes.
func (t tool) list(_ context.Context, call *guard.Call) (guard.Result, error) {
	entries, err := t.ownEntries(call)
	if err != nil {
		return guard.Result{}, err
	}
	if len(entries) == 0 {
		return guard.Text("No changes found"), nil
	}
	// This leaves room for the last line.
	room := call.MaxResult - 64
	var lines []string
	for i, entry := range entries {
		line := fmt.Sprintf("%s %s %s %s", entry.ID, timeOf(entry), entry.Origin.Tool, viewOf(call).summary(entry))
		if entry.UndoneBy != "" {
			line += " (undone)"
		}
		room -= len(line) + len("\n")
		if room < 0 && i > 0 {
			lines = append(lines, fmt.Sprintf("[Older changes not shown: %d.]", len(entries)-i))
			break
		}
		lines = append(lines, line)
	}
	return guard.Text(strings.Join(lines, "\n")), nil
}

// undo serves undo_change. In a rehearsal its reply is what the user is asked about.
func (t tool) undo(ctx context.Context, call *guard.Call) (guard.Result, error) {
	entry, err := t.undoable(call)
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
func explainToModel(entry state.Entry, hidesPaths bool, err error) error {
	_, isPartlyMade := errors.AsType[*confine.ReversalError](err)
	switch {
	case hidesPaths && isPartlyMade:
		return fmt.Errorf("the undo of change %s failed, and is partly made; tell the user", entry.ID)
	case hidesPaths:
		return refuse(policy.ReasonPath, "change "+entry.ID+" has "+hiddenName+", and was not undone", "Tell the user.")
	case errors.Is(err, state.ErrInUse), errors.Is(err, state.ErrUndone):
		return refuse(policy.ReasonArgument, "change "+entry.ID+" is still being made, or something else is undoing it", "List your changes again.")
	}
	return err
}

// undoable returns the entry that the call names, if it is the caller's and has not been undone.
func (t tool) undoable(call *guard.Call) (state.Entry, error) {
	entries, err := t.ownEntries(call)
	if err != nil {
		return state.Entry{}, err
	}
	id := call.Arg("id").Text()
	find := func(id string) int {
		return slices.IndexFunc(entries, func(entry state.Entry) bool { return entry.ID == id })
	}
	i := find(id)
	if i < 0 {
		return state.Entry{}, refuse(policy.ReasonArgument, fmt.Sprintf("you have no change with the id %.64q", id), "Use an id from the list of your changes.")
	}
	undoneBy := entries[i].UndoneBy
	if undoneBy == "" {
		return entries[i], nil
	}
	next := "Ask the user before you make that change again."
	if find(undoneBy) >= 0 {
		next = "To make it again, undo " + undoneBy + "."
	}
	return state.Entry{}, refuse(policy.ReasonArgument, "change "+id+" has been undone already", next)
}

// question shows all that the undo takes back. Like the guard, it refuses what is too long to be shown whole.
func question(shown view, entry state.Entry) (guard.Result, error) {
	heading := fmt.Sprintf("It takes back what %s did at %s:", entry.Origin.Tool, timeOf(entry))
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
