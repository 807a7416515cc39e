package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/show"
)

func newShow() *cobra.Command {
	command := &cobra.Command{
		Use:   "show [PATH]",
		Short: "Print the resolved builds as JSON",
		Long: "Print the resolved builds as JSON, for a policy engine such as OPA.\n\n" +
			"An invalid policy prints nothing on stdout, so let your rules fail on empty input.",
		Example: "  fencegen show --format json > builds.json\n  fencegen show --env prod",
	}
	// There is one format, so the flag only has to refuse any other.
	format := &choice{kind: "format", value: "json", allowed: []string{"json"}}
	format.addTo(command, "format", "only json")
	environment := envFlag(command, "show only this `environment` (default: all)")
	return withPolicy(command, func(_ string, config *dsl.Config) error {
		return show.Write(os.Stdout, config, *environment)
	})
}
