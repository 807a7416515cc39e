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
		Use: "diff (OLD NEW | --base GITREF [PATH])", Short: "Say how access changed; exit 1 if it is wider",
		Example:           "  fencegen diff old.hcl new.hcl\n  fencegen diff --base origin/main --format markdown",
		ValidArgsFunction: completePolicy,
	}
	format := formatFlag(command, diff.Formats)
	base := command.Flags().String("base", "", "compare with the policy at this git `ref`")
	command.Args = func(_ *cobra.Command, args []string) error {
		if *base == "" && len(args) != 2 || *base != "" && len(args) > 1 {
			return errors.New("name two policies, or a git ref with --base and at most one policy")
		}
		return nil
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		before, after, err := loadBoth(command.Context(), *base, args)
		if err != nil {
			return errors.Join(err, printInvalid(err, format.value))
		}
		report := diff.Compare(before, after)
		colour := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""
		return cmp.Or(report.Write(os.Stdout, format.value, colour), no(report.Verdict == diff.Wider))
	}
	return command
}

// invalidAtRef is the error for an old policy that git holds, and that is invalid.
type invalidAtRef struct {
	ref string
	err error
}

func (e *invalidAtRef) Error() string {
	return fmt.Sprintf("the policy at %s is invalid, so there is nothing to compare with:\n%v", e.ref, e.err)
}

func (e *invalidAtRef) Unwrap() error { return e.err }

// printInvalid gives the errors of an invalid policy to whatever reads stdout in a format. As text they go to stderr alone.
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

func loadBoth(ctx context.Context, base string, args []string) (before, after *dsl.Config, err error) {
	var loading errgroup.Group
	loading.Go(func() (err error) {
		before, err = loadOld(ctx, base, args)
		return err
	})
	after, err = dsl.Load(pathIn(args[max(len(args)-1, 0):]))
	err = cmp.Or(err, loading.Wait())
	return before, after, err
}

// loadOld gives no policy if there is none at the ref.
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
