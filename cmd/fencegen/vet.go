package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
	"github.com/fencegen/fencegen/generator/vet"
)

func newVet() *cobra.Command {
	command := &cobra.Command{
		Use:   "vet [PATH]",
		Short: "Find handler code that goes round the guard",
		Long: "Find handler code that goes round the guard, such as os.ReadFile or os/exec.\n\n" +
			"It is advice, not a boundary. Allow a deliberate use with a comment on or above\nits line: " + vet.Directive + " REASON",
		Example: "  fencegen vet",
	}
	out := outFlag(command)
	return withPolicy(command, func(path string, config *dsl.Config) error {
		plan, err := newPlan(config, path, *out)
		if err != nil {
			return err
		}
		return vetHandlers(command.Context(), plan)
	})
}

// vetHandlers prints the handlers whose signatures do not fit their tools or, if all fit, the analyzer's findings.
func vetHandlers(ctx context.Context, plan *generator.Plan) error {
	if len(plan.Config.Handlers) == 0 {
		return nil
	}
	changesTypes := func(change generator.Change) bool { return change.Path == generator.TypesFile }
	if slices.ContainsFunc(plan.Changes, changesTypes) {
		return errors.New(`the handlers' types are not those of the policy: run "fencegen generate" first`)
	}
	packages, err := plan.LoadHandlers(ctx)
	if err != nil {
		return err
	}
	printHandlerWarnings(plan.Warnings(packages))
	findings := plan.Misfits(packages)
	if len(findings) == 0 {
		findings, err = vet.Run(packages)
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
	if err != nil {
		return err
	}
	if len(findings) > 0 {
		return errCheckFailed
	}
	return nil
}
