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
		Use:     "build [PATH]",
		Short:   "Generate the server, run its suite, and compile it",
		Example: "  fencegen build\n  fencegen build --env prod\n  GOOS=darwin GOARCH=arm64 fencegen build",
	}
	out := outFlag(command)
	environment := envFlag(command, "compile only this `environment` (default: all)")
	return withPolicy(command, func(path string, config *dsl.Config) error {
		builds, err := config.Select(*environment)
		if err != nil {
			return err
		}
		plan, err := newPlan(config, path, *out)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "Generating %s\n", plan.Dir)
		if err := generate(command.Context(), plan); err != nil {
			return err
		}
		if plan.GoGet != "" {
			return errors.New("nothing was compiled: run that line, then build again")
		}
		for _, build := range builds {
			if err := testAndCompile(command.Context(), plan, build); err != nil {
				return err
			}
		}
		printWarnings(config)
		return nil
	})
}

// testAndCompile runs a build's suite, compiles it, and prints how to add it to a client.
func testAndCompile(ctx context.Context, plan *generator.Plan, build *dsl.Build) error {
	fmt.Fprintf(os.Stderr, "Testing %s\n", build.Policy.Build)
	rows, err := plan.RunSuite(ctx, build)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Compiling %s\n", build.Policy.Build)
	binary, err := plan.Compile(ctx, build)
	if err != nil {
		return err
	}
	fmt.Printf("\nBuilt %s\n%d cases passed.\n\n", binary, rows)
	if err := printTools(build.Policy); err != nil {
		return err
	}
	installed := installation{policy: build.Policy, binary: binary, start: startFolder(here(), plan.Dir)}
	installed.print(os.Stdout)
	return nil
}

// printTools prints a table of what each tool is in each mode.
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
		tool := &p.Tools[i]
		fmt.Fprintf(table, "\n  %s\t%s", tool.Name, strings.Join(generator.States(p, tool), "\t"))
	}
	fmt.Fprintln(table)
	return table.Flush()
}
