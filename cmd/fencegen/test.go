package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
)

func newTest() *cobra.Command {
	command := &cobra.Command{
		Use:     "test [PATH]",
		Short:   "Run the policy's test blocks, without building",
		Example: "  fencegen test",
	}
	return withPolicy(command, func(_ string, config *dsl.Config) error { return runTestBlocks(config) })
}

// runTestBlocks prints a line for each test block of each build, and then the totals.
func runTestBlocks(config *dsl.Config) error {
	var passed, failed int
	for _, build := range config.Builds {
		for _, test := range build.Tests {
			if err := config.Run(build, test); err != nil {
				failed++
				fmt.Printf("FAIL  %s: %q (%s:%d)\n      %v\n", build.Policy.Build, test.Name, test.At.Filename, test.At.Start.Line, err)
			} else {
				passed++
				fmt.Printf("ok    %s: %q\n", build.Policy.Build, test.Name)
			}
		}
	}
	fmt.Printf("%d passed, %d failed.\n", passed, failed)
	if failed > 0 {
		return errCheckFailed
	}
	return nil
}
