package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
)

func newFmt() *cobra.Command {
	command := &cobra.Command{
		Use: "fmt [PATH]", Short: "Put a policy in canonical format, and name the files changed",
		Example: "  fencegen fmt\n  fencegen fmt --check",
	}
	check := command.Flags().Bool("check", false, "write nothing; exit 1 if a file would change")
	return withPath(command, func(path string) error {
		sources, err := dsl.ReadSources(path)
		if err != nil {
			return err
		}
		formatted, err := dsl.Format(sources)
		changed := false
		for i, source := range formatted {
			if bytes.Equal(source.Data, sources[i].Data) {
				continue
			}
			changed = true
			if fmt.Println(source.Name); !*check {
				err = cmp.Or(err, replace(source))
			}
		}
		return cmp.Or(err, no(changed && *check))
	})
}

// replace writes by rename, so that a full disk cannot cost the user their policy.
func replace(source dsl.Source) error {
	name, err := filepath.EvalSymlinks(source.Name)
	if err != nil {
		return err
	}
	old, err := os.Stat(name)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(name), ".fencegen-fmt")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(source.Data)
	if err := cmp.Or(err, temp.Chmod(old.Mode()), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}
