package show

import (
	"fmt"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

type build struct {
	Name        string     `json:"name"`
	Environment string     `json:"environment"`
	Server      server     `json:"server"`
	Roots       []root     `json:"roots"`
	Modes       []mode     `json:"modes"`
	Roles       []role     `json:"roles"`
	Secrets     []secret   `json:"secrets"`
	Limits      limits     `json:"limits"`
	Audit       audit      `json:"audit"`
	HTTP        http       `json:"http"`
	Telemetry   telemetry  `json:"telemetry"`
	Upstreams   []upstream `json:"upstreams"`
	Tools       []tool     `json:"tools"`
	// Each of these is nil, and so left out, if no build of the policy has one.
	Resources []resource `json:"resources,omitzero"`
	Prompts   []prompt   `json:"prompts,omitzero"`
	Variables []variable `json:"variables,omitzero"`
}

type server struct {
	Name string `json:"name"`
	position
	Version      string `json:"version"`
	Instructions string `json:"instructions"`
	DefaultMode  string `json:"default_mode"`
	Runtime      string `json:"runtime"`
}

type mode struct {
	Name string `json:"name"`
	position
	Write   []string `json:"write"`
	Exec    string   `json:"exec"`
	Refusal string   `json:"refusal"`
}

type role struct {
	Name string `json:"name"`
	position
	Claim string   `json:"claim"`
	AnyOf []string `json:"any_of"`
	Mode  string   `json:"mode"`
}

type secret struct {
	Name string `json:"name"`
	position
	Env string `json:"env"`
}

type limits struct {
	MaxRequest  int64 `json:"max_request"`
	Concurrency int   `json:"concurrency"`
}

// builder converts the parts of one build.
type builder struct {
	config *dsl.Config
	source *dsl.Build
	// layout has the roots where the policy's text puts them, on no particular machine.
	layout *policy.Layout
}

func newBuild(config *dsl.Config, source *dsl.Build) (build, error) {
	p := source.Policy
	layout, err := p.Layout(dsl.Nowhere)
	if err != nil {
		return build{}, fmt.Errorf("%s: %w", p.Build, err)
	}
	b := builder{config: config, source: source, layout: layout}
	return build{
		Name:        p.Build,
		Environment: source.Environment,
		Server:      b.server(),
		Roots:       each(p.Roots, b.root),
		Modes:       each(p.Modes, b.mode),
		Roles:       each(p.Roles, b.role),
		Secrets:     each(p.Secrets, b.secret),
		Limits:      limits{MaxRequest: int64(p.Limits.MaxRequest), Concurrency: p.Limits.Concurrency},
		Audit:       newAudit(p.Audit),
		HTTP:        newHTTP(p.HTTP),
		Telemetry:   telemetry{Enabled: p.Telemetry},
		Upstreams:   each(source.Upstreams, b.upstream),
		Tools:       each(p.Tools, b.tool),
		Resources:   ifInPolicy(b, resourcesOf, b.resource),
		Prompts:     ifInPolicy(b, promptsOf, b.prompt),
		Variables:   ifInPolicy(b, variablesOf, b.variable),
	}, nil
}

func (b builder) position(address string) position { return positionOf(b.source.Range(address)) }

func (b builder) server() server {
	p := b.source.Policy
	runtime := "copy"
	if b.config.ImportsRuntime {
		runtime = "import"
	}
	return server{
		Name:         p.Server,
		position:     b.position("server"),
		Version:      p.Version,
		Instructions: p.Instructions,
		DefaultMode:  p.DefaultMode,
		Runtime:      runtime,
	}
}

func (b builder) mode(m policy.Mode) mode {
	return mode{
		Name:     m.Name,
		position: b.position("mode." + m.Name),
		Write:    list(m.Write),
		Exec:     execGrantNames[m.Exec],
		Refusal:  m.Refusal,
	}
}

func (b builder) role(r policy.Role) role {
	return role{Name: r.Name, position: b.position("role." + r.Name), Claim: r.Claim, AnyOf: list(r.AnyOf), Mode: r.Mode}
}

func (b builder) secret(s policy.Secret) secret {
	return secret{Name: s.Name, position: b.position("secret." + s.Name), Env: s.Env}
}
