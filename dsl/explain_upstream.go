package dsl

import (
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file has the lines of an explanation that are about an upstream and about secrets.

// addUpstream says where a call goes, and with which arguments. path gives the text that is sent for a path.
func (e *Explanation) addUpstream(tool *policy.Tool, call *policy.Call, path func(*policy.Value) string) {
	upstream := tool.Abilities().Upstream
	if upstream == nil {
		return
	}
	where := "at " + upstream.URL
	switch {
	case upstream.PerCall:
		where = "in a new child for each call"
	case upstream.URL == "":
		where = "in a lasting child"
	}
	e.add("Calls", fmt.Sprintf("tool %q of upstream %s, %s", upstream.Tool.Name, upstream.Name, where))
	e.add("Sends", string(upstream.Encode(call.Arguments, path)))
}

// addSecrets names the secrets without which the tool is a stub. It does not look whether they are set.
func (e *Explanation) addSecrets(p *policy.Policy, tool *policy.Tool) {
	for _, name := range tool.Secrets() {
		secret := p.Secret(name)
		e.add("Secret", fmt.Sprintf("needs secret.%s, from %s or %s; without it the tool is a stub", name, secret.Env, secret.FileEnv()))
	}
}

// addUpstreamReach says what binds the upstream, apart from the checks of the call's arguments.
func (e *Explanation) addUpstreamReach(tool *policy.Tool, grant policy.Grant, layout *policy.Layout) {
	switch can := tool.Abilities(); {
	case can.Exec == nil:
		e.add("Note", "the upstream is not confined: its arguments are guarded, and what it does is not")
	case can.Staged:
		e.addNamedSandbox(tool, grant, layout)
	case can.Sandboxed:
		e.add("Sandbox", "the basic one")
		e.addBasicSandbox(tool, grant, layout)
	default:
		e.add("Sandbox", "none: the child can do whatever the server's user can")
	}
}
