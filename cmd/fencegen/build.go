package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator"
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
		plan, err := generateToCompile(command.Context(), config, path, *out)
		if err != nil {
			return err
		}
		for _, build := range builds {
			binary, err := testAndCompile(command.Context(), plan, build)
			if err != nil {
				return err
			}
			installed := installation{policy: build.Policy, binary: binary, start: startFolder(here(), plan.Dir)}
			installed.print(os.Stdout)
		}
		printWarnings(config)
		return nil
	})
}

// generateToCompile writes the server's source, and fails if its module lacks something that it needs.
func generateToCompile(ctx context.Context, config *dsl.Config, path, out string) (*generator.Plan, error) {
	plan, err := newPlan(config, path, out)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(os.Stderr, "Generating %s\n", plan.Dir)
	if err := generate(ctx, plan); err != nil {
		return nil, err
	}
	if plan.GoGet != "" {
		return nil, errors.New("nothing was compiled: run that line, then build again")
	}
	return plan, nil
}

// testAndCompile runs a build's suite, compiles it, and prints what it serves.
func testAndCompile(ctx context.Context, plan *generator.Plan, build *dsl.Build) (binary string, err error) {
	fmt.Fprintf(os.Stderr, "Testing %s\n", build.Policy.Build)
	rows, err := plan.RunSuite(ctx, build)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "Compiling %s\n", build.Policy.Build)
	binary, err = plan.Compile(ctx, build)
	if err != nil {
		return "", err
	}
	fmt.Printf("\nBuilt %s\n%d cases passed.\n", binary, rows)
	return binary, printTables(os.Stdout, build.Policy)
}
