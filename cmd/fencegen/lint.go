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
		Use: "lint [PATH]", Short: "Find what a policy probably should not allow",
		Example: "  fencegen lint --strict\n  fencegen lint --format sarif > fencegen.sarif",
	}
	format := formatFlag(command, lint.Formats)
	strict := command.Flags().Bool("strict", false, "also exit 1 on warnings")
	return withPath(command, func(path string) error {
		config, err := dsl.Load(path)
		// The errors always go to stderr as text. Whatever reads another format gets them too.
		if invalid, ok := errors.AsType[*dsl.Error](err); ok && format.value != "text" {
			return errors.Join(err, lint.Invalid(invalid).Write(os.Stdout, format.value))
		}
		if err != nil {
			return err
		}
		report := lint.Check(config, here())
		failed := len(report.Findings) > 0 || *strict && len(report.Warnings) > 0
		return cmp.Or(report.Write(os.Stdout, format.value), no(failed))
	})
}

// printWarnings shows lint's warnings on stderr, for a command that goes on in spite of them.
func printWarnings(config *dsl.Config) {
	warnings := lint.Report{Warnings: lint.Check(config, here()).Warnings}
	_ = warnings.Write(os.Stderr, "text") // there is nowhere else to report a failure
}

// here is the site of a server that starts where fencegen does.
func here() policy.Site {
	home, _ := os.UserHomeDir()
	dir, _ := os.Getwd()
	return policy.Site{Home: cmp.Or(home, policy.Nowhere.Home), Dir: cmp.Or(dir, policy.Nowhere.Dir)}
}
