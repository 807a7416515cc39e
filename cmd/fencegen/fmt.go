package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
)

// stdinName stands for stdin where a file would be named.
const stdinName = "<stdin>"

func newFmt() *cobra.Command {
	command := &cobra.Command{
		Use:   "fmt [PATH | -]",
		Short: "Put a policy in canonical format, and name the files changed",
		Long: "Put a policy in canonical format, and name the files changed.\n\n" +
			"Imported files are left alone. To format a baseline or a ceiling, name its file.\n" +
			`With "-", it reads one file from stdin and prints it formatted.`,
		Example: "  fencegen fmt\n  fencegen fmt --check\n  fencegen fmt - < policy.hcl",
	}
	check := command.Flags().Bool("check", false, "write nothing; exit 1 if a file would change")
	return withPath(command, func(path string) error {
		if path == "-" {
			return formatStream(os.Stdin, os.Stdout, *check)
		}
		return formatPolicy(path, *check)
	})
}

// formatStream writes one file in canonical format. If checkOnly is set, it writes only a name, if the file would change.
func formatStream(in io.Reader, out io.Writer, checkOnly bool) error {
	// One byte more than the limit is enough for Format to refuse the file.
	data, err := io.ReadAll(io.LimitReader(in, int64(dsl.MaxSize)+1))
	if err != nil {
		return err
	}
	formatted, err := dsl.Format([]dsl.Source{{Name: stdinName, Data: data}})
	if err != nil {
		return err
	}
	if !checkOnly {
		_, err := out.Write(formatted[0].Data)
		return err
	}
	if bytes.Equal(formatted[0].Data, data) {
		return nil
	}
	fmt.Fprintln(out, stdinName)
	return errCheckFailed
}

// formatPolicy prints the name of each file that is not in canonical format, and rewrites it
// unless checkOnly is set. An error in one file does not stop the others. The first is returned.
func formatPolicy(path string, checkOnly bool) error {
	sources, err := dsl.ReadSources(path)
	if errors.Is(err, dsl.ErrNoPolicy) {
		return cmp.Or(askForFile(path), err)
	}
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

// askForFile returns the error for a folder that has HCL files and no policy, or nil for any other path.
// Such files are never formatted unasked: those of Terragrunt and Packer may hold only locals, just as a baseline does.
func askForFile(folder string) error {
	entries, _ := os.ReadDir(folder) // The caller has an error for a path that is no readable folder.
	for _, entry := range entries {
		if !entry.IsDir() && dsl.IsImportedFile(entry.Name()) {
			return fmt.Errorf("%w in %s, and its *.hcl files may be another program's; to format a baseline or a ceiling, name the file, such as %q",
				dsl.ErrNoPolicy, folder, filepath.Join(folder, entry.Name()))
		}
	}
	return nil
}
