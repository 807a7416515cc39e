package show

import "github.com/fencegen/fencegen/templates/fence/policy"

type tool struct {
	Name string `json:"name"`
	position
	Kind            string       `json:"kind"`
	Builtin         string       `json:"builtin"`
	Title           string       `json:"title"`
	Description     string       `json:"description"`
	Abilities       abilities    `json:"abilities"`
	States          []state      `json:"states"`
	Roots           []string     `json:"roots"`
	Modes           []string     `json:"modes"`
	Scopes          []string     `json:"scopes"`
	Roles           []string     `json:"roles"`
	Secrets         []string     `json:"secrets"`
	Refusal         string       `json:"refusal"`
	Stub            bool         `json:"stub"`
	Approval        bool         `json:"approval"`
	ApprovesChanges bool         `json:"approves_changes"`
	Rate            rate         `json:"rate"`
	Timeout         float64      `json:"timeout"`
	MaxResult       int64        `json:"max_result"`
	IgnoreArguments []string     `json:"ignore_arguments"`
	Claims          claims       `json:"claims"`
	Params          []param      `json:"params"`
	Exec            exec         `json:"exec"`
	Handler         handler      `json:"handler"`
	Upstream        toolUpstream `json:"upstream"`
}

type rate struct {
	Calls int64   `json:"calls"`
	Per   float64 `json:"per"`
}

// claims is the tool's annotations block, in which each attribute may be left unstated.
type claims struct {
	ReadOnly    string `json:"read_only"`
	Destructive string `json:"destructive"`
	Idempotent  string `json:"idempotent"`
	OpenWorld   string `json:"open_world"`
}

type handler struct {
	Enabled bool    `json:"enabled"`
	Outputs []param `json:"outputs"`
}

func (b builder) tool(t policy.Tool) tool {
	can := t.Abilities()
	return tool{
		Name:            t.Name,
		position:        b.position("tool." + t.Name),
		Kind:            string(can.Kind),
		Builtin:         t.Builtin,
		Title:           t.Heading(),
		Description:     b.source.Policy.Summary(&t, policy.Grant{Mode: &policy.Mode{Write: t.Roots}}),
		Abilities:       newAbilities(can),
		States:          each(b.source.Policy.Modes, func(m policy.Mode) state { return b.state(&t, &m) }),
		Roots:           list(t.Roots),
		Modes:           list(t.Modes),
		Scopes:          list(t.Scopes),
		Roles:           list(t.Roles),
		Secrets:         list(t.Secrets()),
		Refusal:         t.Refusal,
		Stub:            !t.Unlisted,
		Approval:        t.Approval,
		ApprovesChanges: t.ApprovesChanges,
		Rate:            newRate(t.Rate),
		Timeout:         t.Timeout.Seconds(),
		MaxResult:       int64(t.MaxResult),
		IgnoreArguments: list(t.IgnoreArguments),
		Claims:          newClaims(t.Claims),
		Params:          paramsOf(&t),
		Exec:            newExec(can.Exec, t.Roots),
		Handler:         newHandler(t.Handler),
		Upstream:        newToolUpstream(can.Upstream),
	}
}

// newRate gives a tool with no rate a period too, since a rule that divides by zero finds nothing.
func newRate(r policy.Rate) rate {
	if r.Calls == 0 {
		return rate{Calls: unlimited, Per: 1}
	}
	return rate{Calls: int64(r.Calls), Per: r.Per.Seconds()}
}

func newClaims(c policy.Claims) claims {
	return claims{
		ReadOnly:    claimNames[c.ReadOnly],
		Destructive: claimNames[c.Destructive],
		Idempotent:  claimNames[c.Idempotent],
		OpenWorld:   claimNames[c.OpenWorld],
	}
}

func newHandler(h *policy.Handler) handler {
	if h == nil {
		return handler{Outputs: []param{}}
	}
	return handler{Enabled: true, Outputs: each(h.Output, newParam)}
}
