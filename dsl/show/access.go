package show

// This file has what the guard concludes about a tool. Every answer comes from the functions that the server itself asks.

import "github.com/fencegen/fencegen/templates/fence/policy"

// abilities is the most that a tool can do, in a mode that grants it everything.
type abilities struct {
	RunsCode     bool `json:"runs_code"`
	Unconfined   bool `json:"unconfined"`
	Sandboxed    bool `json:"sandboxed"`
	Staged       bool `json:"staged"`
	AlwaysStaged bool `json:"always_staged"`
	Git          bool `json:"git"`
	Network      bool `json:"network"`
	ChangesRoots bool `json:"changes_roots"`
	Opaque       bool `json:"opaque"`
	// Effects rest on no claim but read_only, and on that only if the tool is opaque.
	Effects annotations `json:"effects"`
}

// state is what a tool is in one mode, for a caller whom no role or scope holds back.
type state struct {
	Mode        string      `json:"mode"`
	State       string      `json:"state"`
	Writes      []string    `json:"writes"`
	Scratch     []string    `json:"scratch"`
	Annotations annotations `json:"annotations"`
}

type annotations struct {
	ReadOnly    bool `json:"read_only"`
	Destructive bool `json:"destructive"`
	Idempotent  bool `json:"idempotent"`
	OpenWorld   bool `json:"open_world"`
}

func newAbilities(can policy.Abilities) abilities {
	return abilities{
		RunsCode:     can.RunsCode,
		Unconfined:   can.Unconfined(),
		Sandboxed:    can.Sandboxed,
		Staged:       can.Staged,
		AlwaysStaged: can.AlwaysStaged,
		Git:          can.Git,
		Network:      can.Network,
		ChangesRoots: can.ChangesRoots,
		Opaque:       can.Opaque,
		Effects:      newAnnotations(can.Effects),
	}
}

// state describes a tool that needs MCP_ALLOW_EXEC=1 as it is with that set.
func (b builder) state(t *policy.Tool, m *policy.Mode) state {
	grant := policy.Grant{Mode: m, AllowExec: true}
	reach := b.layout.Reach(t, grant)
	shown := state{
		Mode:        m.Name,
		State:       "live",
		Writes:      []string{},
		Scratch:     []string{},
		Annotations: newAnnotations(reach.Annotations()),
	}
	if reach.Refused() != nil {
		shown.State = "stub"
		return shown
	}
	if t.Refused(policy.Grant{Mode: m}) != nil {
		shown.State = "opt_in"
	}
	for _, name := range t.Roots {
		if reach.Changes(name) {
			shown.Writes = append(shown.Writes, name)
		}
		if t.Discards(grant, name) && !b.isDenied(name) {
			shown.Scratch = append(shown.Scratch, name)
		}
	}
	return shown
}

// isDenied reports whether a pattern of an outer root puts the root out of reach.
func (b builder) isDenied(root string) bool {
	by := b.layout.Restriction(root, "")
	return by != nil && by.Denied
}

func newAnnotations(a policy.Annotations) annotations {
	return annotations{ReadOnly: a.ReadOnly, Destructive: a.Destructive, Idempotent: a.Idempotent, OpenWorld: a.OpenWorld}
}
