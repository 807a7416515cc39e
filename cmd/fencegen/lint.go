package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lint"
)

func newLint() *cobra.Command {
	command := &cobra.Command{
		Use:     "lint [PATH]",
		Short:   "Find what a policy probably should not allow",
		Example: "  fencegen lint --strict\n  fencegen lint --ceiling ../baseline/ceiling.hcl\n  fencegen lint --format sarif > fencegen.sarif",
	}
	format := formatFlag(command, lint.Formats)
	strict := command.Flags().Bool("strict", false, "also exit 1 on warnings")
	ceilings := command.Flags().StringArray("ceiling", nil, "hold every build to the ceiling in this `FILE`; repeat it for several")
	return withPath(command, func(path string) error {
		report, err := lintUnder(path, *ceilings)
		// run prints the errors to stderr as text. A program that reads another format needs them on stdout too.
		if invalid, ok := errors.AsType[*dsl.Error](err); ok && format.value != "text" {
			return errors.Join(err, lint.Invalid(invalid).Write(os.Stdout, format.value))
		}
		if err != nil {
			return err
		}
		if err := report.Write(os.Stdout, format.value); err != nil {
			return err
		}
		if len(report.Findings) > 0 || (*strict && len(report.Warnings) > 0) {
			return errCheckFailed
		}
		return nil
	})
}

// lintUnder reads the ceilings before the policy, so that a broken ceiling is never hidden by a team's mistake.
func lintUnder(path string, ceilingFiles []string) (lint.Report, error) {
	var ceilings []*dsl.Ceiling
	for _, file := range ceilingFiles {
		ceiling, err := loadCeiling(file)
		if err != nil {
			return lint.Report{}, err
		}
		ceilings = append(ceilings, ceiling)
	}
	config, err := dsl.Load(path)
	if err != nil {
		return lint.Report{}, err
	}
	return lint.CheckUnder(config, here(), ceilings...)
}

func loadCeiling(file string) (*dsl.Ceiling, error) {
	// An unset shell variable must not turn the check off.
	if file == "" {
		return nil, errors.New("--ceiling is empty: name the file that has the ceiling block")
	}
	ceiling, err := dsl.LoadCeiling(file)
	if err != nil {
		return nil, err
	}
	return ceiling, lint.ValidateCeiling(ceiling)
}

// printWarnings shows lint's warnings on stderr, for a command that goes on in spite of them.
func printWarnings(config *dsl.Config) {
	warnings := lint.Report{Warnings: lint.Check(config, here()).Warnings}
	_ = warnings.Write(os.Stderr, "text") // there is nowhere else to report a failure
}
