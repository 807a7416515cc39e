package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/generator"
)

const versionLine = "fencegen " + generator.Version + "\n"

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Example:           "  fencegen version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(*cobra.Command, []string) { fmt.Print(versionLine) },
	}
}
