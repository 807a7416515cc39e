package main

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/cmd/fencegen/internal/startup"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// entryGrant returns the grant that the printed entries start a server with.
//
// That is the default, except for a coding agent: a policy with both a shell and git_commit. It can
// do neither of those by default, so its entries pick the one mode that commits, and allow commands.
func entryGrant(p *policy.Policy) policy.Grant {
	standard := policy.Grant{Mode: p.Mode(p.DefaultMode)}
	var working []policy.Grant
	for i := range p.Modes {
		grant := policy.Grant{Mode: &p.Modes[i], AllowExec: true}
		if isBuiltinLive(p, policy.ShellBuiltin, grant) && isBuiltinLive(p, policy.GitCommitBuiltin, grant) {
			working = append(working, grant)
		}
	}
	// Among several such modes, the choice is the user's.
	if len(working) != 1 {
		return standard
	}
	return working[0]
}

func isBuiltinLive(p *policy.Policy, builtin string, grant policy.Grant) bool {
	return slices.ContainsFunc(p.Tools, func(t policy.Tool) bool { return t.Builtin == builtin && t.Refused(grant) == nil })
}

// grantVariables returns the variables that select entryGrant. It is empty for the default.
func grantVariables(p *policy.Policy) map[string]string {
	grant := entryGrant(p)
	if !grant.AllowExec {
		return map[string]string{}
	}
	return map[string]string{policy.ModeEnv: grant.Mode.Name, policy.AllowExecEnv: "1"}
}

// grantHints say what the entries allow, and how to allow more or less.
func grantHints(p *policy.Policy) []string {
	var hints []string
	grant := entryGrant(p)
	switch {
	case grant.AllowExec && grant.Mode.Name != p.DefaultMode:
		hints = append(hints, fmt.Sprintf("These entries let it change files, run commands and commit. Without %s it starts in mode %s.",
			policy.ModeEnv, p.DefaultMode))
	case len(p.Modes) > 1:
		hints = append(hints, policy.ModeEnv+" in its environment picks another mode.")
	}
	if !grant.AllowExec && len(startup.OptInTools(p)) > 0 {
		hints = append(hints, policy.AllowExecEnv+"=1 in its environment allows the commands that need it.")
	}
	return hints
}
