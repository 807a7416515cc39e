package command

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file points the model to the other tools that can do what the sandbox kept a command from.

// WithOnlineShells takes the cause of a command that has no network, and names the shells that have one.
func (c *Command) WithOnlineShells(cause Cause) Cause {
	if names := c.otherTools(isOnlineShell); names != "" {
		cause.Text += " For a command that needs the network, use " + names + "."
	}
	// A policy that has both kinds of shell means to keep this one offline, also in a mode without the other.
	hasOnlineShell := slices.ContainsFunc(c.setup.Policy.Tools, func(tool policy.Tool) bool {
		return tool.Name != c.setup.Tool.Name && isOnlineShell(&tool)
	})
	if hasOnlineShell && c.setup.Tool.Builtin == policy.ShellBuiltin {
		cause.Advice = ""
	}
	return cause
}

func isOnlineShell(tool *policy.Tool) bool {
	return tool.Builtin == policy.ShellBuiltin && tool.Abilities().Network
}

// CauseOfReadOnlyGit returns the cause of a git that could not change its repository.
// That is the usual one, unless there are git tools that can.
func (c *Command) CauseOfReadOnlyGit(usual Cause) Cause {
	names := c.otherTools(func(tool *policy.Tool) bool {
		can := tool.Abilities()
		return can.Git && !can.Effects.ReadOnly
	})
	if names == "" {
		return usual
	}
	return Cause{Text: "git can only read this repository here. To change it, use " + names + "."}
}

// CauseOfHiddenGit returns the cause of a git from which .git is hidden, or the zero one if there is no git tool.
func (c *Command) CauseOfHiddenGit() Cause {
	names := c.otherTools(func(tool *policy.Tool) bool { return tool.Abilities().Git })
	if names == "" {
		return Cause{}
	}
	return Cause{Text: "the policy hides .git from the command. Use " + names + "."}
}

// otherTools names the working tools that suit and share a root with this one, as in "a, b or c". It returns "" if there is none.
func (c *Command) otherTools(suits func(*policy.Tool) bool) string {
	if c.setup.WorkingTools == nil {
		return ""
	}
	own := c.setup.Tool
	isOwnRoot := func(root string) bool { return slices.Contains(own.Roots, root) }
	var names []string
	for _, tool := range c.setup.WorkingTools() {
		if tool.Name != own.Name && suits(tool) && slices.ContainsFunc(tool.Roots, isOwnRoot) {
			names = append(names, tool.Name)
		}
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
