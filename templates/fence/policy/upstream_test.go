//go:build unix

package policy

import "testing"

func gatewayPolicy() *Policy {
	modes := []string{"off", "look", "write"}
	definition := Definition{InputSchema: `{"type":"object","properties":{"path":{"type":"string"}}}`}
	child := func(name string, readOnly Claim, access Access, writes ...string) Tool {
		return Tool{
			Name:     name,
			Kind:     KindUpstream,
			Upstream: &Upstream{Name: "fs", PerCall: true, Tool: definition},
			Exec:     &Exec{Program: "node", Dir: "work", Writes: writes},
			Params:   []Param{{Name: "path", Type: TypePath, Access: access, Optional: true}},
			Roots:    []string{"work", "docs"},
			Modes:    modes,
			Claims:   Claims{ReadOnly: readOnly},
		}
	}
	remote := func(name string, readOnly Claim, modes ...string) Tool {
		upstream := &Upstream{Name: "api", URL: "https://example.invalid", Tool: definition}
		return Tool{Name: name, Kind: KindUpstream, Upstream: upstream, Modes: modes, Claims: Claims{ReadOnly: readOnly}}
	}
	return &Policy{
		Roots: []Root{{Name: "work", Path: "/work", Deny: []string{".env"}}, {Name: "docs", Path: "/docs"}, {Name: "other", Path: "/other"}},
		Modes: []Mode{{Name: "off"}, {Name: "look", Exec: ExecOn}, {Name: "write", Exec: ExecOn, Write: []string{"work", "docs"}}},
		Tools: []Tool{child("read", Yes, Read), child("write", No, Write, "work"), remote("get", Yes, modes...), remote("post", No, "write")},
	}
}

func TestUpstreamToolsUnderEachMode(t *testing.T) {
	p := gatewayPolicy()
	for _, c := range []struct {
		tool, mode, args string
		want             Reason
	}{
		{tool: "read", mode: "off", want: ReasonExec},
		{tool: "read", mode: "look", args: `{"path":"/docs/a"}`},
		{tool: "read", mode: "look", args: `{"path":".env"}`, want: ReasonPath},
		{tool: "read", mode: "look", args: `{"path":"/other/a"}`, want: ReasonPath},
		{tool: "write", mode: "look", want: ReasonMode},
		{tool: "write", mode: "write", args: `{"path":"a"}`},
		{tool: "write", mode: "write", args: `{"path":"/docs/a"}`, want: ReasonPath},
		{tool: "get", mode: "off"},
		{tool: "post", mode: "off", want: ReasonMode},
		{tool: "post", mode: "write"},
	} {
		refusal, err := p.Judge(Site{Home: "/home/u", Dir: "/"}, Grant{Mode: p.Mode(c.mode)}, c.tool, []byte(c.args))
		var got Reason
		if refusal != nil {
			got = refusal.Reason
		}
		if err != nil || got != c.want {
			t.Errorf("%+v: got %v, %v", c, refusal, err)
		}
	}
}

func TestUpstreamToolsEffects(t *testing.T) {
	p := gatewayPolicy()
	grant := Grant{Mode: p.Mode("write")}
	for name, want := range map[string]Annotations{
		"read":  {ReadOnly: true, Idempotent: true},
		"write": {Destructive: true},
		"get":   {ReadOnly: true, Idempotent: true, OpenWorld: true},
		"post":  {Destructive: true, OpenWorld: true},
	} {
		tool := p.Tool(name)
		if got := tool.Effects(grant); got != want {
			t.Errorf("%s: got %+v", name, got)
		}
		if tool.Writes(grant, "work") != (name == "write") || tool.Writes(grant, "docs") {
			t.Errorf("%s writes the wrong roots", name)
		}
	}
	if p.UsesState() {
		t.Error("the basic sandbox needs no state")
	}
	p.Tool("read").Exec.Sandbox = &Sandbox{}
	if !p.UsesState() {
		t.Error("a named sandbox needs state")
	}
}
