package policy

import "slices"

// Secret is a value that the server reads when it starts, and blanks in all that it says.
type Secret struct {
	Name string
	// Env names the variable that holds the value.
	Env string
}

// FileEnv names the variable that may hold the path of a file with the value, in place of Env.
func (s Secret) FileEnv() string { return s.Env + "_FILE" }

// SecretVariable is a variable of a program whose value is a secret.
type SecretVariable struct {
	Name string
	// Secret is the name of a [Secret].
	Secret string
}

// Secret returns the named secret, or nil.
func (p *Policy) Secret(name string) *Secret {
	return find(p.Secrets, func(s Secret) bool { return s.Name == name })
}

// Secrets returns the names of the secrets that the tool gives to a program or an upstream, sorted.
func (t *Tool) Secrets() []string {
	var names []string
	can := t.Abilities()
	if can.Exec != nil {
		for _, variable := range can.Exec.SecretEnv {
			names = append(names, variable.Secret)
		}
	}
	if can.Upstream != nil && can.Upstream.Token != "" {
		names = append(names, can.Upstream.Token)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
