package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lint"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func newLint() *cobra.Command {
	command := &cobra.Command{
		Use:     "lint [PATH]",
		Short:   "Find what a policy probably should not allow",
		Example: "  fencegen lint --strict\n  fencegen lint --format sarif > fencegen.sarif",
	}
	format := formatFlag(command, lint.Formats)
	strict := command.Flags().Bool("strict", false, "also exit 1 on warnings")
	return withPath(command, func(path string) error {
		config, err := dsl.Load(path)
		// run prints the errors to stderr as text. A program that reads another format needs them on stdout too.
		if invalid, ok := errors.AsType[*dsl.Error](err); ok && format.value != "text" {
			return errors.Join(err, lint.Invalid(invalid).Write(os.Stdout, format.value))
		}
		if err != nil {
			return err
		}
		report := lint.Check(config, here())
		if err := report.Write(os.Stdout, format.value); err != nil {
			return err
		}
		if len(report.Findings) > 0 || (*strict && len(report.Warnings) > 0) {
			return errCheckFailed
		}
		return nil
	})
}

// printWarnings shows lint's warnings on stderr, for a command that goes on in spite of them.
func printWarnings(config *dsl.Config) {
	warnings := lint.Report{Warnings: lint.Check(config, here()).Warnings}
	_ = warnings.Write(os.Stderr, "text") // there is nowhere else to report a failure
}

// here returns this process's home folder and working folder, with a placeholder for one that is unknown.
func here() policy.Site {
	home, _ := os.UserHomeDir()
	dir, _ := os.Getwd()
	return policy.Site{Home: cmp.Or(home, policy.Nowhere.Home), Dir: cmp.Or(dir, policy.Nowhere.Dir)}
}
