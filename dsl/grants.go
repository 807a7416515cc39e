package dsl

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file has the attributes that an exec block and a sandbox block share.

// grants is what a block gives a command, apart from its roots.
type grants struct {
	// network is nil if the block does not set it.
	network *networkGrant
	// env holds NAME=value, sorted.
	env []string
	// secretEnv is sorted by name.
	secretEnv  []policy.SecretVariable
	passEnv    []string
	readPaths  []string
	writePaths []string
}

// networkGrant is the machine's network, some hosts, or neither.
type networkGrant struct {
	whole bool
	hosts []string
}

// grantAttributes are the declarations from which one type of block reads its grants.
type grantAttributes struct {
	network    networkAttribute
	env        environAttribute
	passEnv    textsAttribute
	readPaths  textsAttribute
	writePaths textsAttribute
}

func (a grantAttributes) read(b *body) grants {
	g := a.readEnvironment(b)
	g.network = a.network.read(b)
	g.readPaths = a.readPaths.readChecked(b, b.outsidePathProblem)
	g.writePaths = a.writePaths.readChecked(b, b.outsidePathProblem)
	return g
}

// readEnvironment reads only env and pass_env.
func (a grantAttributes) readEnvironment(b *body) grants {
	g := grants{passEnv: a.passEnv.readChecked(b, envNameProblem)}
	g.env, g.secretEnv = a.env.read(b)
	set := g.setNames()
	for _, name := range g.passEnv {
		if set[name] {
			b.reportInvalid(a.passEnv, "%s is set in env too. Remove one of the two.", name)
		}
	}
	return g
}

// setNames returns the names of the variables in env.
func (g grants) setNames() map[string]bool {
	names := map[string]bool{}
	for _, entry := range g.env {
		name, _, _ := strings.Cut(entry, "=")
		names[name] = true
	}
	for _, variable := range g.secretEnv {
		names[variable.Name] = true
	}
	return names
}

// with returns a sandbox's grants with those of an exec block added.
// The exec block decides about the network if it sets that, and about each variable that it names.
func (g grants) with(own grants) grants {
	merged := grants{
		network:    g.network,
		env:        slices.Clone(own.env),
		secretEnv:  slices.Clone(own.secretEnv),
		readPaths:  withoutRepeats(g.readPaths, own.readPaths),
		writePaths: withoutRepeats(g.writePaths, own.writePaths),
	}
	if own.network != nil {
		merged.network = own.network
	}
	ownNames := own.setNames()
	for _, name := range own.passEnv {
		ownNames[name] = true
	}
	for _, entry := range g.env {
		name, _, _ := strings.Cut(entry, "=")
		if !ownNames[name] {
			merged.env = append(merged.env, entry)
		}
	}
	slices.Sort(merged.env)
	for _, variable := range g.secretEnv {
		if !ownNames[variable.Name] {
			merged.secretEnv = append(merged.secretEnv, variable)
		}
	}
	sortSecretVariables(merged.secretEnv)
	inherited := slices.DeleteFunc(slices.Clone(g.passEnv), func(name string) bool { return ownNames[name] })
	merged.passEnv = withoutRepeats(inherited, own.passEnv)
	return merged
}

// withoutRepeats joins lists, and keeps the first of equal items.
func withoutRepeats(lists ...[]string) []string {
	var joined []string
	seen := map[string]bool{}
	for _, item := range slices.Concat(lists...) {
		if !seen[item] {
			seen[item] = true
			joined = append(joined, item)
		}
	}
	return joined
}

func (g grants) applyTo(e *policy.Exec) {
	if g.network != nil {
		e.Network = g.network.whole
		e.Hosts = slices.Clone(g.network.hosts)
	}
	e.Env = g.env
	e.SecretEnv = g.secretEnv
	e.PassEnv = g.passEnv
	e.ReadPaths = g.readPaths
	e.WritePaths = g.writePaths
}

// networkAttribute holds true, false or a list of hosts.
type networkAttribute struct{ *attribute }

func (t *blockType) network(name, help string) networkAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueBool, Alternative: "list of hosts", Default: "false"}
	return networkAttribute{attribute: t.declare(description)}
}

// read returns nil if the attribute is absent or wrong. Each host comes once, in its canonical spelling.
func (a networkAttribute) read(b *body) *networkGrant {
	const example = `"packages.example.com"`
	value := b.rawValue(a)
	if !isPresent(value) {
		return nil
	}
	if whole, ok := asBool(value); ok {
		return &networkGrant{whole: whole}
	}
	if !isList(value) {
		b.reportInvalid(a, "It must be true or false, or a list of hosts, as in [%s].", example)
		return nil
	}
	list := textsAttribute{attribute: a.attribute, example: example}
	var hosts []string
	for _, text := range list.readChecked(b, hostProblem) {
		host, _ := policy.ParseHost(text) // It has passed hostProblem.
		hosts = append(hosts, host.String())
	}
	return &networkGrant{hosts: withoutRepeats(hosts)}
}

func hostProblem(text string) string {
	_, err := policy.ParseHost(text)
	if err == nil {
		return ""
	}
	message := err.Error()
	return strings.ToUpper(message[:1]) + message[1:] + "."
}
