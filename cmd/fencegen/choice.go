package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencegen/fencegen/dsl"
)

// choice is the value of a flag that takes one of a few words.
type choice struct {
	// kind is what the help calls the value.
	kind    string
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return c.kind }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return errors.New(dsl.Suggest(value, c.allowed))
	}
	c.value = value
	return nil
}

// addTo makes the choice the value of a flag, which completes to the allowed words.
func (c *choice) addTo(command *cobra.Command, flag, usage string) {
	command.Flags().Var(c, flag, usage)
	completeFlag(command, flag, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp))
}

// formatFlag adds --format, whose default is "text".
func formatFlag(command *cobra.Command, formats []string) *choice {
	format := &choice{kind: "format", value: "text", allowed: formats}
	format.addTo(command, "format", "one of "+strings.Join(formats, ", "))
	return format
}
