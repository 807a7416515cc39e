package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/diff"
)

// failingKinds has the kinds of changes that make diff exit 1, for each value of --fail-on.
var failingKinds = map[diff.Kind][]diff.Kind{
	diff.Wider:   {diff.Wider},
	diff.Wording: {diff.Wider, diff.Wording},
	diff.Review:  {diff.Wider, diff.Wording, diff.Review},
}

func newDiff() *cobra.Command {
	command := &cobra.Command{
		Use:               "diff (OLD NEW | --base GITREF [PATH])",
		Short:             "Say how access changed; exit 1 if it is wider",
		Example:           "  fencegen diff old.hcl new.hcl\n  fencegen diff --base origin/main...HEAD --format markdown --fail-on wording",
		ValidArgsFunction: completePolicy,
	}
	format := formatFlag(command, diff.Formats)
	base := command.Flags().String("base", "", "compare with the policy at this git `ref`; REF...HEAD is the merge base")
	out := command.Flags().String("out", "", "the output `folder` that generate is given, if any; the handlers are in it")
	completeFlag(command, "out", completeFolder)
	failOn := &choice{kind: "kind", value: string(diff.Wider), allowed: []string{string(diff.Wider), string(diff.Wording), string(diff.Review)}}
	failOn.addTo(command, "fail-on", "wider; wording to exit 1 for a change of wording too; review for both and for what a person must read")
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
		if err := addHandlerChanges(command.Context(), report, before, after, *base, *out, args); err != nil {
			return err
		}
		colour := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""
		if err := report.Write(os.Stdout, format.value, colour); err != nil {
			return err
		}
		if slices.ContainsFunc(failingKinds[diff.Kind(failOn.value)], report.Has) {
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
	var loading errgroup.Group
	loading.Go(func() (err error) {
		before, err = loadOld(ctx, base, args)
		return err
	})
	after, newErr := dsl.Load(newPathIn(base, args))
	oldErr := loading.Wait()
	return before, after, cmp.Or(newErr, oldErr)
}

// newPathIn returns the path of the new policy.
func newPathIn(base string, args []string) string {
	if base == "" {
		return args[1]
	}
	return pathIn(args)
}

// loadOld loads the policy to compare with. It returns nil if the git ref has no policy.
func loadOld(ctx context.Context, base string, args []string) (*dsl.Config, error) {
	if base == "" {
		sources, err := dsl.ReadSources(args[0])
		if err != nil {
			return nil, err
		}
		return parseOld(sources)
	}
	sources, err := diff.SourcesAt(ctx, base, pathIn(args))
	if err != nil || sources == nil {
		return nil, err
	}
	config, err := parseOld(sources)
	if err != nil {
		return nil, &invalidAtRef{ref: base, err: err}
	}
	return config, nil
}

// parseOld accepts a policy whose only fault is its lock, since the change under review may be the one that mends it.
// The tools of its upstreams then have no definitions, and count as new.
func parseOld(sources []dsl.Source) (*dsl.Config, error) {
	config, err := dsl.Parse(sources)
	if err == nil {
		return config, nil
	}
	unlocked, unlockedErr := dsl.ParseUnlocked(sources)
	hasUpstream := func(build *dsl.Build) bool { return len(build.Upstreams) > 0 }
	if unlockedErr != nil || !slices.ContainsFunc(unlocked.Builds, hasUpstream) {
		return nil, err
	}
	fmt.Fprintln(os.Stderr, "fencegen: the old policy has no lock, or does not fit it, so each tool of an upstream counts as new")
	return unlocked, nil
}
