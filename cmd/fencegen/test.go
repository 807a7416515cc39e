package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
)

func newTest() *cobra.Command {
	return withPolicy(&cobra.Command{
		Use: "test [PATH]", Short: "Run the policy's test blocks, without building", Example: "  fencegen test",
	}, func(_ string, config *dsl.Config) error {
		passed, failed := 0, 0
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
		return no(failed > 0)
	})
}
