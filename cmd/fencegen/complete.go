package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/escape"
)

var (
	completePolicy = cobra.FixedCompletions([]string{"hcl"}, cobra.ShellCompDirectiveFilterFileExt)
	completeFolder = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(flag, complete); err != nil {
		// This can only be a mistake in this program: the command has no such flag.
		panic(err)
	}
}

// completeFromPolicy offers names from the policy that the command line is about.
func completeFromPolicy(command *cobra.Command, flag string, namesIn func(*dsl.Build) []string) {
	completeFlag(command, flag, func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		config, err := dsl.Load(pathIn(args))
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return sortedNames(config.Builds, namesIn), cobra.ShellCompDirectiveNoFileComp
	})
}

// sortedNames returns the names in any of the builds, sorted and without repeats.
func sortedNames(builds []*dsl.Build, namesIn func(*dsl.Build) []string) []string {
	var names []string
	for _, build := range builds {
		names = append(names, namesIn(build)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// envFlag adds --env, which completes to the policy's environments.
func envFlag(command *cobra.Command, usage string) *string {
	name := command.Flags().String("env", "", usage)
	completeFromPolicy(command, "env", environmentNames)
	return name
}

// environmentNames returns the name of the build's environment, if it has one.
func environmentNames(build *dsl.Build) []string {
	if build.Environment == "" {
		return nil
	}
	return []string{build.Environment}
}

func toolNames(build *dsl.Build) []string {
	var names []string
	for _, tool := range build.Policy.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func promptNames(build *dsl.Build) []string {
	var names []string
	for _, prompt := range build.Policy.Prompts {
		names = append(names, prompt.Name)
	}
	return names
}

func modeNames(build *dsl.Build) []string {
	var names []string
	for _, mode := range build.Policy.Modes {
		names = append(names, mode.Name)
	}
	return names
}

// exampleCallers returns, for each role, the claims of a caller who has it.
func exampleCallers(build *dsl.Build) []string {
	var callers []string
	for _, role := range build.Policy.Roles {
		claims := "{}"
		if role.Claim != "" {
			claims = fmt.Sprintf("{%s:[%s]}", sample.String(role.Claim), sample.String(role.AnyOf[0]))
		}
		callers = append(callers, escape.Printable(claims))
	}
	return callers
}
