package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func newBuild() *cobra.Command {
	command := &cobra.Command{
		Use: "build [PATH]", Short: "Generate the server, run its suite, and compile it",
		Example: "  fencegen build\n  fencegen build --env prod\n  GOOS=darwin GOARCH=arm64 fencegen build",
	}
	plan := outFlag(command)
	environment := envFlag(command, "compile only this `environment` (default: all)")
	return withPolicy(command, func(path string, config *dsl.Config) error {
		builds, err := config.Select(*environment)
		if err != nil {
			return err
		}
		p, err := plan(path, config)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "Generating %s\n", p.Dir)
		if err := generate(command.Context(), p); err != nil {
			return err
		}
		if p.GoGet != "" {
			return errors.New("nothing was compiled: run that line, then build again")
		}
		for _, b := range builds {
			if err := build(command.Context(), p, b); err != nil {
				return err
			}
		}
		printWarnings(config)
		return nil
	})
}

func build(ctx context.Context, plan *generator.Plan, b *dsl.Build) error {
	fmt.Fprintf(os.Stderr, "Testing %s\n", b.Policy.Build)
	rows, err := plan.RunSuite(ctx, b)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Compiling %s\n", b.Policy.Build)
	binary, err := plan.Compile(ctx, b)
	if err != nil {
		return err
	}
	fmt.Printf("\nBuilt %s\n%d cases passed.\n\n", binary, rows)
	if err := printTools(b.Policy); err != nil {
		return err
	}
	installation{policy: b.Policy, binary: binary, start: startFolder(here(), plan.Dir)}.print(os.Stdout)
	return nil
}

func printTools(p *policy.Policy) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprint(table, "  TOOL")
	for _, mode := range p.Modes {
		fmt.Fprint(table, "\t", mode.Name)
		if mode.Name == p.DefaultMode {
			fmt.Fprint(table, " (default)")
		}
	}
	for i := range p.Tools {
		fmt.Fprintf(table, "\n  %s\t%s", p.Tools[i].Name, strings.Join(generator.States(p, &p.Tools[i]), "\t"))
	}
	fmt.Fprintln(table)
	return table.Flush()
}
