package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/escape"
)

func newLock() *cobra.Command {
	command := &cobra.Command{
		Use:   "lock [PATH]",
		Short: "Record the upstreams' tools, and print a block for each that is not allowed",
		Long: "Ask each upstream for its tools, and record the allowed ones in " + lock.FileName + ".\n\n" +
			"No other command starts or contacts an upstream. A child runs in its sandbox, with empty\n" +
			"folders for its roots. Stdout gets only HCL: a tool block for each tool that is not yet allowed.",
		Example: "  fencegen lock\n  fencegen lock >> policy.hcl && fencegen lock\n  fencegen lock --check",
	}
	check := command.Flags().Bool("check", false, "write nothing; exit 1 if the lock would change")
	environment := envFlag(command, "contact only the upstreams of this `environment`, and keep the others' entries")
	return withPath(command, func(path string) error {
		run := &lockRun{path: path, environment: *environment, checkOnly: *check}
		return run.run(command.Context())
	})
}

// lockRun is one run of "fencegen lock".
type lockRun struct {
	path        string
	environment string
	checkOnly   bool

	// config is the policy without its lock.
	config *dsl.Config
	// old is nil if there is no lock, or if it cannot be read. In that case oldErr says why.
	old    *lock.File
	oldErr error
}

func (r *lockRun) run(ctx context.Context) error {
	if err := r.read(); err != nil {
		return err
	}
	builds, err := r.config.Select(r.environment)
	if err != nil {
		return err
	}
	sources := upstreamSources(r.config, builds)
	if len(sources) == 0 {
		return r.reportNoUpstream()
	}
	if err := listAll(ctx, sources); err != nil {
		return err
	}
	update := updateLock(r.old, sources)
	if r.checkOnly {
		return r.check(update)
	}
	if len(update.problems) > 0 {
		sayAll(update.problems)
		return errors.New("the lock was not written: correct or remove those tool blocks")
	}
	text, err := r.write(update)
	if err != nil {
		return err
	}
	locked, err := dsl.Parse(append(slices.Clone(r.config.Sources), dsl.Source{Name: r.config.LockName, Data: text}))
	if err != nil {
		return err
	}
	return r.advise(locked, sources)
}

func (r *lockRun) read() error {
	sources, err := dsl.ReadSources(r.path)
	if err != nil {
		return err
	}
	r.config, err = dsl.ParseUnlocked(sources)
	if err != nil {
		return err
	}
	last := sources[len(sources)-1]
	if !dsl.IsLockFile(last.Name) {
		return nil
	}
	if last.Err != nil {
		return fmt.Errorf("%s: %w", last.Name, last.Err)
	}
	r.old, r.oldErr = lock.Decode(last.Data)
	switch {
	case errors.Is(r.oldErr, lock.ErrNewer):
		return fmt.Errorf("%s: %w", last.Name, r.oldErr)
	case r.oldErr != nil && r.environment != "":
		return fmt.Errorf("%s: %w, so the other environments' entries cannot be kept: run without --env", last.Name, r.oldErr)
	}
	return nil
}

func (r *lockRun) reportNoUpstream() error {
	say("The policy has no upstream, so there is nothing to lock.")
	if r.old == nil && r.oldErr == nil {
		return nil
	}
	say("It does not need %s. Delete that, unless another policy in the folder does.", r.config.LockName)
	if r.checkOnly {
		return errCheckFailed
	}
	return nil
}

func (r *lockRun) check(update *lockUpdate) error {
	name := r.config.LockName
	switch {
	case r.oldErr != nil:
		say("%s cannot be read: %v.", name, r.oldErr)
	case r.old == nil:
		say("%s is missing.", name)
	case len(update.changes) == 0 && len(update.problems) == 0:
		say("%s is up to date.", name)
		return nil
	default:
		say("%s is out of date:", name)
		sayAll(update.changes)
	}
	sayAll(update.problems)
	say("Run %s, and review what changes.", r.lockCommand())
	return errCheckFailed
}

// write returns the text of the lock. It leaves the file alone if nothing has changed.
func (r *lockRun) write(update *lockUpdate) ([]byte, error) {
	name := r.config.LockName
	text := update.file.Encode()
	if _, err := lock.Decode(text); err != nil {
		return nil, fmt.Errorf("the lock was not written, since it could not be read back: %w", err)
	}
	if r.old != nil && len(update.changes) == 0 {
		say("%s is up to date.", name)
		return text, nil
	}
	var err error
	if r.old != nil {
		err = replace(dsl.Source{Name: name, Data: text})
	} else {
		// A link that leads to something other than a lock is replaced, and not followed.
		err = writeAtomically(name, text, nil)
	}
	if err != nil {
		return nil, err
	}
	if r.oldErr != nil {
		say("The old lock could not be read (%v), so review all of the new one.", r.oldErr)
	}
	say("Wrote %s:", name)
	sayAll(update.changes)
	return text, nil
}

// lockCommand returns the command line that locks this policy again.
func (r *lockRun) lockCommand() string {
	if r.environment != "" {
		return commandOn("lock", r.path) + " --env " + shellWord(r.environment)
	}
	return commandOn("lock", r.path)
}

// say writes a line to stderr, since stdout is for HCL. The line may hold an upstream's text.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, escape.Printable(fmt.Sprintf(format, args...)))
}

func sayAll(items []string) {
	for _, item := range items {
		say("  %s", item)
	}
}
