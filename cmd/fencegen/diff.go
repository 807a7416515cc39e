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
			return err
		}
		report := diff.Compare(before, after)
		colour := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""
		return cmp.Or(report.Write(os.Stdout, format.value, colour), no(report.Verdict == diff.Wider))
	}
	return command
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
		err = fmt.Errorf("the policy at %s is invalid, so there is nothing to compare with:\n%w", base, err)
	}
	return config, err
}
