package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/diff"
)

func newDiff() *cobra.Command {
	command := &cobra.Command{
		Use:               "diff (OLD NEW | --base GITREF [PATH])",
		Short:             "Say how access changed; exit 1 if it is wider",
		Example:           "  fencegen diff old.hcl new.hcl\n  fencegen diff --base origin/main --format markdown",
		ValidArgsFunction: completePolicy,
	}
	format := formatFlag(command, diff.Formats)
	base := command.Flags().String("base", "", "compare with the policy at this git `ref`")
	command.Args = func(_ *cobra.Command, args []string) error {
		namesTwoPolicies := *base == "" && len(args) == 2
		namesRef := *base != "" && len(args) <= 1
		if namesTwoPolicies || namesRef {
			return nil
		}
		return errors.New("name two policies, or a git ref with --base and at most one policy")
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		before, after, err := loadBoth(command.Context(), *base, args)
		if err != nil {
			return errors.Join(err, printInvalid(err, format.value))
		}
		report := diff.Compare(before, after)
		colour := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""
		if err := report.Write(os.Stdout, format.value, colour); err != nil {
			return err
		}
		if report.Verdict == diff.Wider {
			return errCheckFailed
		}
		return nil
	}
	return command
}

// invalidAtRef reports that the policy at a git ref is invalid.
type invalidAtRef struct {
	ref string
	err error
}

func (e *invalidAtRef) Error() string {
	return fmt.Sprintf("the policy at %s is invalid, so there is nothing to compare with:\n%v", e.ref, e.err)
}

func (e *invalidAtRef) Unwrap() error { return e.err }

// printInvalid writes the errors of an invalid policy to stdout, for a program that reads the format.
// It writes nothing for the text format, since run prints every error to stderr.
func printInvalid(err error, format string) error {
	invalid, ok := errors.AsType[*dsl.Error](err)
	if !ok || format == "text" {
		return nil
	}
	var ref string
	if old, ok := errors.AsType[*invalidAtRef](err); ok {
		ref = old.ref
	}
	return diff.WriteInvalid(os.Stdout, invalid, ref, format)
}

// loadBoth loads the old and the new policy at the same time. If both fail, it returns the new one's error.
func loadBoth(ctx context.Context, base string, args []string) (before, after *dsl.Config, err error) {
	newPath := pathIn(args)
	if base == "" {
		newPath = args[1]
	}
	var loading errgroup.Group
	loading.Go(func() (err error) {
		before, err = loadOld(ctx, base, args)
		return err
	})
	after, newErr := dsl.Load(newPath)
	oldErr := loading.Wait()
	return before, after, cmp.Or(newErr, oldErr)
}

// loadOld loads the policy to compare with. It returns nil if the git ref has no policy.
func loadOld(ctx context.Context, base string, args []string) (*dsl.Config, error) {
	if base == "" {
		return dsl.Load(args[0])
	}
	sources, err := diff.SourcesAt(ctx, base, pathIn(args))
	if err != nil || sources == nil {
		return nil, err
	}
	config, err := dsl.Parse(sources)
	if err != nil {
		return nil, &invalidAtRef{ref: base, err: err}
	}
	return config, nil
}
