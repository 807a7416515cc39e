package main

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
)

func newFmt() *cobra.Command {
	command := &cobra.Command{
		Use:     "fmt [PATH]",
		Short:   "Put a policy in canonical format, and name the files changed",
		Example: "  fencegen fmt\n  fencegen fmt --check",
	}
	check := command.Flags().Bool("check", false, "write nothing; exit 1 if a file would change")
	return withPath(command, func(path string) error { return formatPolicy(path, *check) })
}

// formatPolicy prints the name of each file that is not in canonical format, and rewrites it
// unless checkOnly is set. An error in one file does not stop the others. The first is returned.
func formatPolicy(path string, checkOnly bool) error {
	sources, err := dsl.ReadSources(path)
	if err != nil {
		return err
	}
	formatted, firstErr := dsl.Format(sources)
	changed := false
	for i, source := range formatted {
		if bytes.Equal(source.Data, sources[i].Data) {
			continue
		}
		changed = true
		fmt.Println(source.Name)
		if !checkOnly {
			err := replace(source)
			firstErr = cmp.Or(firstErr, err)
		}
	}
	if firstErr != nil {
		return firstErr
	}
	if changed && checkOnly {
		return errCheckFailed
	}
	return nil
}
