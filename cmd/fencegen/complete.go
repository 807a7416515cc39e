package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
)

var completePolicy = cobra.FixedCompletions([]string{"hcl"}, cobra.ShellCompDirectiveFilterFileExt)

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag is misnamed
	}
}

// completeFromPolicy offers names from the policy that the command line is about.
func completeFromPolicy(command *cobra.Command, flag string, namesIn func(*dsl.Build) []string) {
	completeFlag(command, flag, func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		var names []string
		if config, err := dsl.Load(pathIn(args)); err == nil {
			for _, build := range config.Builds {
				names = append(names, namesIn(build)...)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	})
}

func envFlag(command *cobra.Command, usage string) *string {
	name := command.Flags().String("env", "", usage)
	completeFromPolicy(command, "env", func(b *dsl.Build) []string { return strings.Fields(b.Environment) })
	return name
}

func toolNames(build *dsl.Build) (names []string) {
	for _, tool := range build.Policy.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func modeNames(build *dsl.Build) (names []string) {
	for _, mode := range build.Policy.Modes {
		names = append(names, mode.Name)
	}
	return names
}
