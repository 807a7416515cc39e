package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
)

func newGenerate() *cobra.Command {
	command := &cobra.Command{
		Use:     "generate [PATH]",
		Short:   "Write the server's source, or check that it is up to date",
		Example: "  fencegen generate\n  fencegen generate policy.hcl --out server\n  fencegen generate --check",
	}
	out := outFlag(command)
	check := command.Flags().Bool("check", false, "write nothing; name edited, missing, stale and outdated files")
	return withPolicy(command, func(path string, config *dsl.Config) error {
		plan, err := newPlan(config, path, *out)
		if err != nil {
			return err
		}
		if *check {
			return reportDrift(plan)
		}
		return generate(command.Context(), plan)
	})
}

// outFlag adds --out.
func outFlag(command *cobra.Command) *string {
	out := command.Flags().String("out", "", "the output `folder` (default: the policy's, or .fencegen there if a root protects that)")
	completeFlag(command, "out", completeFolder)
	return out
}

// newPlan plans the output of the policy at path. It goes in the folder out. If out is empty
// it goes beside the policy, or in the hidden folder there if the policy protects that.
func newPlan(config *dsl.Config, path, out string) (*generator.Plan, error) {
	if out != "" || !generator.UsesHiddenDir(config) {
		return generator.NewPlan(config, cmp.Or(out, generator.DefaultDir(path)))
	}
	// The server's tools can write the project's go.work, which could replace a module that the server is built from.
	if err := os.Setenv("GOWORK", "off"); err != nil {
		return nil, err
	}
	return generator.NewHiddenPlan(config, generator.DefaultDir(path))
}

// reportDrift prints how the output folder differs from what generate would write.
func reportDrift(plan *generator.Plan) error {
	for _, change := range plan.Changes {
		fmt.Printf("%-8s  %s\n", change.Drift, displayPath(plan, change))
	}
	if slices.ContainsFunc(plan.Changes, func(c generator.Change) bool { return c.Drift == generator.Foreign }) {
		fmt.Println("Move the foreign files away: fencegen did not write them, and will not replace them.")
	}
	if len(plan.Changes) > 0 {
		fmt.Println(`Run "fencegen generate" to bring the output up to date.`)
	}
	if plan.GoGet != "" {
		fmt.Print(goGetAdvice(plan))
	}
	if len(plan.Changes) > 0 || plan.GoGet != "" {
		return errCheckFailed
	}
	return nil
}

func goGetAdvice(plan *generator.Plan) string {
	return fmt.Sprintf("The module lacks what the server needs. In %s, run:\n  %s\n", plan.ModuleDir(), plan.GoGet)
}

// displayPath returns the changed file's path, relative to the current folder if the file is inside it.
func displayPath(plan *generator.Plan, change generator.Change) string {
	name := filepath.Join(plan.Dir, change.Path)
	dir, _ := filepath.EvalSymlinks(here().Dir)
	if relative, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return name
}

// generate writes the output. It prints only the changes that the user must know of or act on.
func generate(ctx context.Context, plan *generator.Plan) error {
	if err := plan.Apply(); err != nil {
		return err
	}
	for _, change := range plan.Changes {
		switch {
		case change.Scaffold:
			fmt.Fprintf(os.Stderr, "Created %s: it is yours to fill in.\n", displayPath(plan, change))
		case change.Drift == generator.Edited:
			fmt.Fprintf(os.Stderr, "Replaced %s, which had been edited: change the policy instead.\n", displayPath(plan, change))
		case change.Drift == generator.Stale && change.Path == generator.TypesFile:
			fmt.Fprintf(os.Stderr, "Removed %s, since no tool is in Go now. The handlers beside it are yours to delete.\n", displayPath(plan, change))
		}
	}
	if plan.GoGet != "" {
		fmt.Fprint(os.Stderr, goGetAdvice(plan))
		return nil
	}
	return checkHandlers(ctx, plan)
}

// checkHandlers prints each handler whose signature does not fit its tool.
func checkHandlers(ctx context.Context, plan *generator.Plan) error {
	if len(plan.Config.Handlers) == 0 {
		return nil
	}
	packages, err := plan.LoadHandlers(ctx)
	if err != nil {
		// This is only a warning: the files are written, and the go command may need them to repair the module.
		fmt.Fprintln(os.Stderr, "fencegen: warning:", err)
		return nil
	}
	printHandlerWarnings(plan.Warnings(packages))
	misfits := plan.Misfits(packages)
	for _, misfit := range misfits {
		fmt.Fprintln(os.Stderr, misfit)
	}
	if len(misfits) > 0 {
		return errCheckFailed
	}
	return nil
}

func printHandlerWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "fencegen: warning:", warning)
	}
}
