package diff

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compareSecrets compares what is blanked, and what handlers can read. A secret that keeps
// its variable is the same secret, so a rename is no change unless a handler may ask for the name.
func (c *comparison) compareSecrets() {
	for _, now := range c.now.Secrets {
		at := "secret." + now.Name
		old := c.old.Secret(now.Name)
		switch {
		case old != nil && old.Env != now.Env:
			c.wider(at+".env", "secret %s is now read from %q, not %q", now.Name, now.Env, old.Env)
		case old == nil && hasHandler(c.now.build):
			c.wider(at, "handlers can now read %q, as secret %s", now.Env, now.Name)
		case !c.old.blanks(now.Env):
			c.narrower(at, "the value of %q is now blanked, as secret %s", now.Env, now.Name)
		}
	}
	for _, old := range c.old.Secrets {
		if !c.now.blanks(old.Env) {
			c.wider("secret."+old.Name, "the value of %q is no longer blanked in results and logs", old.Env)
		}
	}
}

func (s side) blanks(variable string) bool {
	return slices.ContainsFunc(s.Secrets, func(secret policy.Secret) bool { return secret.Env == variable })
}

// isSameSecret reports whether an old and a new name, of which either may be empty, mean one secret.
// Equal names do, since compareSecrets reports a change of the variable.
func (c *comparison) isSameSecret(oldName, newName string) bool {
	old := c.old.Secret(oldName)
	now := c.now.Secret(newName)
	return oldName == newName || old != nil && now != nil && old.Env == now.Env
}

// compareSecretVariables also reports a lost secret as wider, since a token may be what limits a program.
func (c *comparison) compareSecretVariables(tool *policy.Tool, old, now []policy.SecretVariable) {
	at, subject := c.findSetting(tool, "env")
	for _, variable := range now {
		if !c.isSameSecret(secretIn(old, variable.Name), variable.Secret) {
			c.wider(at, "%s now gets secret %s, in %q", subject, variable.Secret, variable.Name)
		}
	}
	for _, variable := range old {
		if secretIn(now, variable.Name) == "" {
			c.wider(at, "%s no longer gets secret %s in %q, which may have held it back", subject, variable.Secret, variable.Name)
		}
	}
}

// secretIn returns the secret that the named variable holds, or "".
func secretIn(variables []policy.SecretVariable, name string) string {
	for _, variable := range variables {
		if variable.Name == name {
			return variable.Secret
		}
	}
	return ""
}
