package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lint"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func newLint() *cobra.Command {
	command := &cobra.Command{
		Use: "lint [PATH]", Short: "Find what a policy probably should not allow",
		Example: "  fencegen lint\n  fencegen lint --format sarif > fencegen.sarif",
	}
	format := formatFlag(command, lint.Formats)
	return withPolicy(command, func(_ string, config *dsl.Config) error {
		findings := lint.Run(config, here())
		return cmp.Or(lint.Write(os.Stdout, findings, format.value), no(len(findings) > 0))
	})
}

// here is the site of a server that starts where fencegen does.
func here() policy.Site {
	home, _ := os.UserHomeDir()
	dir, _ := os.Getwd()
	return policy.Site{Home: cmp.Or(home, policy.Nowhere.Home), Dir: cmp.Or(dir, policy.Nowhere.Dir)}
}
