package history

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// lastID stands for the newest entry.
const lastID = "last"

// operator carries out one command line.
type operator struct {
	started guard.Config
	state   *state.State
	// reach writes every root, whatever the mode. The roots' patterns still bind it.
	reach *confine.Reach
	out   io.Writer
}

// Operate serves --history and --undo. It is [serve.Server.History].
func Operate(ctx context.Context, started guard.Config, command serve.HistoryCommand) error {
	everyRoot := &policy.Mode{Name: guard.Operator, Write: folderRoots(started.Policy)}
	reach := reachOfAll(started.Policy, started.Roots, policy.Grant{Mode: everyRoot})
	opened, err := openState(started, reach)
	if err != nil {
		return err
	}
	// An undo recovers, and logs what it could not. The warnings go to stderr, so that the output stays a table.
	if command.Undo == "" {
		for _, warning := range warningsOf(opened) {
			fmt.Fprintf(started.Stderr, "Warning: %s\n", warning)
		}
	}
	out := bufio.NewWriter(command.Out)
	o := operator{started: started, state: opened, reach: reach, out: out}
	switch {
	case command.Undo != "":
		err = o.undo(ctx, command.Undo, command.Force)
	case command.Show != "":
		err = o.show(command.Show)
	default:
		err = o.list()
	}
	err = cmp.Or(err, out.Flush())
	// A reader such as head need not take all of a long list.
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return serve.Failure{Err: err}
}

// list prints a line for each entry, newest first.
func (o operator) list() error {
	headings, err := o.state.Headings()
	if err != nil {
		return err
	}
	if len(headings) == 0 {
		fmt.Fprintln(o.out, "The history is empty.")
		return nil
	}
	table := o.newTable()
	for _, heading := range headings {
		if entry, found := o.state.Load(heading); found {
			o.printLine(table, entry)
		}
	}
	return table.Flush()
}

func (o operator) newTable() *tabwriter.Writer {
	table := tabwriter.NewWriter(o.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tTIME\tCALLER\tTOOL\tPATHS")
	return table
}

func (o operator) printLine(table io.Writer, entry state.Entry) {
	when := timeOf(entry.Heading)
	if entry.Problem != nil {
		fmt.Fprintf(table, "%s\t%s\t-\t-\t(cannot be used: %v)\n", entry.ID, when, entry.Problem)
		return
	}
	// A caller's name comes from a token, and may be anything.
	const maxCaller = 64
	caller := plaintext.Printable(guard.Cut(entry.Origin.Caller, maxCaller))
	tool := plaintext.Printable(entry.Origin.Tool)
	fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s%s\n", entry.ID, when, caller, tool, operatorView.summary(entry), o.notes(entry))
}

// notes returns what ends an entry's line, if anything.
func (o operator) notes(entry state.Entry) string {
	var notes []string
	if entry.Origin.Server != o.started.Policy.Build {
		notes = append(notes, "by server "+plaintext.Printable(entry.Origin.Server))
	}
	if entry.Undoes != "" {
		notes = append(notes, "undoes "+plaintext.Printable(entry.Undoes))
	}
	if entry.UndoneBy != "" {
		notes = append(notes, "undone by "+entry.UndoneBy)
	}
	if len(notes) == 0 {
		return ""
	}
	return " (" + strings.Join(notes, "; ") + ")"
}

// show prints one entry, with all that it did.
func (o operator) show(id string) error {
	entry, err := o.find(id)
	if err != nil {
		return err
	}
	table := o.newTable()
	o.printLine(table, entry)
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(o.out)
	for _, line := range operatorView.actions(entry) {
		fmt.Fprintln(o.out, line)
	}
	return nil
}

// find returns the entry with that id, or the newest one.
func (o operator) find(id string) (state.Entry, error) {
	if id == lastID {
		headings, err := o.state.Headings()
		if err != nil {
			return state.Entry{}, err
		}
		if len(headings) == 0 {
			return state.Entry{}, errors.New("the history is empty; if it should not be, give the same folders and variables as to the server")
		}
		id = headings[0].ID
	}
	entry, err := o.state.Entry(id)
	if errors.Is(err, state.ErrNoEntry) {
		return state.Entry{}, fmt.Errorf("the history of these roots has no change %q: see --history", id)
	}
	return entry, err
}

func (o operator) undo(ctx context.Context, id string, force bool) error {
	if _, err := o.state.Recover(ctx, o.reach); err != nil {
		return err
	}
	o.state.Settle(ctx, o.reach)
	entry, err := o.find(id)
	if err != nil {
		return err
	}
	origin := state.Origin{Server: o.started.Policy.Build, Caller: guard.Operator, Tool: guard.OperatorUndo}
	transaction := o.state.Begin(origin)
	defer transaction.Close()
	paths, _ := operatorView.paths(entry)
	err = guard.AuditUndo(ctx, o.started, guard.Undo{ID: entry.ID, Paths: paths}, func() (string, error) {
		if _, err := transaction.Undo(ctx, o.reach.As(confine.LocalUser), entry.ID, force); err != nil {
			return "", err
		}
		return transaction.ID(), nil
	})
	if err != nil {
		return explainToOperator(entry, err)
	}
	fmt.Fprintf(o.out, "Undid %s (%s): %s\n", entry.ID, plaintext.Printable(entry.Origin.Tool), operatorView.summary(entry))
	fmt.Fprintf(o.out, "To take that back: --undo %s\n", transaction.ID())
	return nil
}

// explainToOperator rewords the error of an undo. The advice in a refusal is meant for a model, and is left out.
func explainToOperator(entry state.Entry, err error) error {
	if partly, ok := errors.AsType[*confine.ReversalError](err); ok {
		return fmt.Errorf("the undo of %s: %w", entry.ID, partly)
	}
	if changed, ok := errors.AsType[*confine.ChangedError](err); ok {
		var names strings.Builder
		for _, name := range changed.Names {
			fmt.Fprintf(&names, "  %q\n", name)
		}
		const advice = "Undo the later changes first, or add --force. What that replaces is kept too."
		return fmt.Errorf("%s was not undone, since these paths have changed:\n%s%s", entry.ID, names.String(), advice)
	}
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		err = errors.New(refusal.Cause + adviceOnRule(refusal))
	}
	if errors.Is(err, state.ErrInUse) {
		err = errors.New("its call is still running, or another undo of it is running or was interrupted")
	}
	return fmt.Errorf("%s was not undone: %w", entry.ID, err)
}

// adviceOnRule returns the lines that follow the refusal of a deny or protect pattern, or "" for any other.
func adviceOnRule(refusal *policy.Refusal) string {
	if refusal.Pattern == "" {
		return ""
	}
	const advice = "Move what matches it out of the way, or change the policy, and undo again. --force does not override the policy."
	return fmt.Sprintf(".\nThe pattern is %q in %s.\n%s", refusal.Pattern, refusal.Rule, advice)
}
