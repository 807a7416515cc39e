package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/generator"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  fencegen version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println("fencegen", generator.Version) },
	}
}
