package command

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// secretEnv returns the variables whose values are secrets, as NAME=value. The guard has made sure that each is set.
func (c *Command) secretEnv() []string {
	var env []string
	for _, variable := range c.exec.SecretEnv {
		value, _ := c.setup.Secrets.Value(variable.Secret)
		env = append(env, variable.Name+"="+value)
	}
	return env
}

// getsSecret reports whether the policy gives the command a secret, also by passing on the secret's own variable.
func (c *Command) getsSecret() bool {
	isPassedOn := func(declared policy.Secret) bool { return slices.Contains(c.exec.PassEnv, declared.Env) }
	return len(c.exec.SecretEnv) > 0 || slices.ContainsFunc(c.setup.Policy.Secrets, isPassedOn)
}

// checkMayHaveSecrets refuses to give a secret to a program that the model or a root's files choose.
// Such a program could print the value in a form that is not blanked.
func (c *Command) checkMayHaveSecrets(p program) error {
	if !c.getsSecret() {
		return nil
	}
	can := c.setup.Tool.Abilities()
	var cause string
	switch {
	case can.Git:
		cause = "would give a secret to git, which needs none"
	case can.BuiltIn:
		cause = "would give a secret to whatever it is told to run"
	case p.perCall || c.liesInRoot(p):
		cause = fmt.Sprintf("would give a secret to %q, which lies inside a root", filepath.Base(p.name))
	default:
		return nil
	}
	return &policy.Refusal{
		Reason: policy.ReasonSecret,
		Cause:  c.setup.Tool.Name + " " + cause,
		Next:   "Do not retry or look for another way: tell the user.",
		Rule:   c.setup.Tool.Address(),
	}
}

// liesInRoot reports whether the program, or the folder of the link by which it was found, is in a root.
func (c *Command) liesInRoot(p program) bool {
	roots := rootNames(c.roots)
	return inAny(roots, p.file) || inAny(roots, p.name) || inAny(roots, filepath.Dir(p.name))
}
