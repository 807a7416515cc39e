package main

import (
	"cmp"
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
		Use: "vet [PATH]", Short: "Find handler code that goes round the guard",
		Long: "Find handler code that goes round the guard, such as os.ReadFile or os/exec.\n\n" +
			"It is advice, not a boundary. Allow a deliberate use with a comment on or above\nits line: " + vet.Directive + " REASON",
		Example: "  fencegen vet",
	}
	plan := outFlag(command)
	return withPolicy(command, func(path string, config *dsl.Config) error {
		p, err := plan(path, config)
		switch {
		case err != nil || len(config.Handlers) == 0:
			return err
		case slices.ContainsFunc(p.Changes, func(c generator.Change) bool { return c.Path == generator.TypesFile }):
			return errors.New(`the handlers' types are not those of the policy: run "fencegen generate" first`)
		}
		packages, err := p.LoadHandlers(command.Context())
		if err != nil {
			return err
		}
		findings := p.Misfits(packages)
		if len(findings) == 0 {
			findings, err = vet.Run(packages)
		}
		for _, finding := range findings {
			fmt.Println(finding)
		}
		return cmp.Or(err, no(len(findings) > 0))
	})
}
