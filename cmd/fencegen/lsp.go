package main

import "github.com/spf13/cobra"

func newLSP() *cobra.Command {
	return &cobra.Command{Use: "lsp", Short: "Serve an editor as a language server, on stdio"}
}
