package main

import "github.com/spf13/cobra"

func newShow() *cobra.Command {
	return &cobra.Command{Use: "show [PATH]", Short: "Print the resolved builds as JSON"}
}
