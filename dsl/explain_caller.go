package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// identity is who makes a call, and what the server grants them.
type identity struct {
	// remote is nil for a call on stdio.
	remote *remoteCaller
	// turnedAway is set if the caller's roles give it no mode. The grant is then empty.
	turnedAway *policy.Refusal
	grant      policy.Grant
}

func identify(p *policy.Policy, call Test) (identity, error) {
	if call.Caller == "" {
		grant, err := p.Grant(call.Mode, call.AllowExec)
		return identity{grant: grant}, err
	}
	hasOIDC := p.HTTP != nil && p.HTTP.OIDC != nil
	if len(p.Roles) == 0 && !hasOIDC {
		return identity{}, fmt.Errorf("%s has no roles and no oidc block, so it reads no caller's claims", p.Build)
	}
	remote, err := parseCaller(p, call.Caller)
	if err != nil {
		return identity{}, err
	}
	if len(p.Roles) == 0 {
		grant, err := p.Grant(call.Mode, call.AllowExec)
		return identity{remote: remote, grant: grant}, err
	}
	grant, refusal := p.GrantFor(remote.roles, call.AllowExec)
	return identity{remote: remote, turnedAway: refusal, grant: grant}, nil
}

// judge is [policy.Layout.Judge] with the caller's scopes, which the guard checks after the grant and before the arguments.
func (who identity) judge(layout *policy.Layout, tool *policy.Tool, args policy.JSON) (*policy.Call, *policy.Refusal) {
	if who.remote != nil && layout.Reach(tool, who.grant).Refused() == nil {
		if refusal := tool.RefusedScopes(who.remote.scopes); refusal != nil {
			return nil, refusal
		}
	}
	return layout.Judge(tool, who.grant, []byte(args))
}

// decidingRule returns the refusal's rule, unless the path is outside only because its root is hidden.
// The guard treats the mount of a hidden root as any unknown name, so its refusal does not show that.
func (who identity) decidingRule(layout *policy.Layout, tool *policy.Tool, args policy.JSON, refusal *policy.Refusal) string {
	if who.grant.Caller == nil || refusal.Reason != policy.ReasonPath || refusal.Rule != "tool."+tool.Name+".roots" {
		return refusal.Rule
	}
	hidden := who.grant.Caller.HiddenRoots
	for i, root := range hidden {
		shown := who.grant
		shown.Caller = &policy.Membership{Roles: who.remote.roles, HiddenRoots: slices.Concat(hidden[:i], hidden[i+1:])}
		_, other := layout.Judge(tool, shown, []byte(args))
		if other == nil || other.Cause != refusal.Cause {
			return "root." + root + ".roles"
		}
	}
	return refusal.Rule
}

// explainTurnedAway explains the call of someone whose requests never reach a tool.
func (c *Config) explainTurnedAway(build *Build, tool *policy.Tool, who identity) *Explanation {
	e := &Explanation{Verdict: Refused, Refusal: who.turnedAway}
	e.heading = fmt.Sprintf("%s: %s in %s, no mode", e.Verdict, tool.Name, build.Policy.Build)
	e.add("Step", "roles: the caller has none with a mode, so every request gets HTTP 403")
	e.add("Policy", c.cite(build, who.turnedAway.Rule))
	c.addCaller(e, build, who)
	var withMode []string
	for _, role := range build.Policy.Roles {
		if role.Mode != "" {
			withMode = append(withMode, role.Name)
		}
	}
	e.add("Needs", "the role "+strings.Join(withMode, " or "))
	e.add("Reply", who.turnedAway.Error())
	return e
}

// addCaller says what the server makes of a remote caller's claims.
func (c *Config) addCaller(e *Explanation, build *Build, who identity) {
	p := build.Policy
	if who.remote == nil || len(p.Roles) == 0 {
		return
	}
	e.add("Roles", listOrNone(who.remote.roles))
	for _, name := range who.remote.roles {
		if p.Role(name).Mode != "" {
			e.add("Mode", "from role "+name+", "+c.cite(build, "role."+name+".mode"))
			break
		}
	}
	if who.turnedAway == nil && len(who.grant.Caller.HiddenRoots) > 0 {
		e.add("Hidden", "root "+strings.Join(who.grant.Caller.HiddenRoots, ", root "))
	}
	if p.HTTP == nil {
		e.add("Note", "this build has no HTTP, and on stdio roles bind nothing")
	}
}

// addLackedScopes says what the token has and what its client is told, if the call is refused for its scopes.
func (e *Explanation) addLackedScopes(p *policy.Policy, tool *policy.Tool, who identity) {
	if who.remote == nil || e.Refusal.Rule != tool.Address()+".scopes" {
		return
	}
	e.add("Scopes", "the token has "+listOrNone(who.remote.scopes))
	if p.HTTP == nil || p.HTTP.OIDC == nil {
		return
	}
	var asked []string
	for _, scope := range tool.Scopes {
		asked = append(asked, p.HTTP.OIDC.ScopePrefix+scope)
	}
	e.add("Scopes", "the reply has HTTP status 403, and tells the client to ask for "+strings.Join(asked, ", "))
}

// addNeeds says which scopes and roles a remote caller needs for a call that is not refused.
func (e *Explanation) addNeeds(p *policy.Policy, tool *policy.Tool, who identity, call *policy.Call) {
	if who.remote != nil {
		if len(tool.Scopes) > 0 {
			e.add("Scopes", "the token has "+strings.Join(tool.Scopes, ", ")+", as the tool needs")
		}
		return
	}
	if len(tool.Scopes) > 0 {
		e.add("Scopes", "over HTTP the caller also needs "+strings.Join(tool.Scopes, ", "))
	}
	if len(p.Roles) == 0 {
		return
	}
	e.add("Roles", "bind nothing on stdio; over HTTP they choose the mode, so ask with a caller")
	if len(tool.Roles) > 0 {
		e.add("Roles", "over HTTP the tool needs the role "+strings.Join(tool.Roles, " or "))
	}
	for _, name := range rootsUsed(tool, call) {
		if roles := p.Root(name).Roles; len(roles) > 0 {
			e.add("Roles", fmt.Sprintf("over HTTP root %s needs the role %s", name, strings.Join(roles, " or ")))
		}
	}
}

// rootsUsed names the roots of a call's paths. A program, or a call with no path, may use any root of its tool.
func rootsUsed(tool *policy.Tool, call *policy.Call) []string {
	if len(call.Paths) == 0 || tool.Abilities().Exec != nil {
		return tool.Roots
	}
	var names []string
	for _, path := range call.Paths {
		names = append(names, call.Resolved[path].Place().Root.Name)
	}
	return withoutRepeats(names)
}

// addUnconfined warns that nothing keeps a handler, or a program with no sandbox, out of a hidden root.
func (e *Explanation) addUnconfined(tool *policy.Tool, grant policy.Grant) {
	if tool.Abilities().Unconfined() && grant.Caller != nil && len(grant.Caller.HiddenRoots) > 0 {
		e.add("Note", "its code is not confined, so it can reach a hidden root")
	}
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
