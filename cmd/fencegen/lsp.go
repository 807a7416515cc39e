package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl/lsp"
)

func newLSP() *cobra.Command {
	command := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor as a language server, on stdio",
		Long: `Serve an editor as a language server: errors and lint findings as you type,
completion, hover, go to definition and formatting.

The editor starts this command, and speaks the Language Server Protocol on its
stdin and stdout. Stdio is the only transport.`,
		Example: "  fencegen lsp",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			err := lsp.Serve(command.Context(), os.Stdin, os.Stdout)
			if errors.Is(err, lsp.ErrNoShutdown) {
				return errCheckFailed
			}
			return err
		},
	}
	command.Flags().Bool("stdio", false, "changes nothing, since stdio is the only transport; some editors pass it")
	return command
}
