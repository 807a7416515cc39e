package diff

// This file finds examples in which the call comes from a remote caller, whose roles decide its grant.

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxCallers is the most callers that are tried for one tool.
const maxCallers = 8

// callersToTry yields callers of the query for whom the tool is live, each as an example that still lacks its arguments.
// Each has the scopes.
func (c *comparison) callersToTry(query callerQuery, tool *policy.Tool, scopes []string) iter.Seq2[*Example, policy.Grant] {
	return func(yield func(*Example, policy.Grant) bool) {
		tries := 0
		for who := range c.callersOf(tool, query) {
			example := exampleFrom(who, tool, scopes)
			grant, ok := c.now.liveGrant(example, tool)
			if ok && !yield(example, grant) {
				return
			}
			tries++
			if tries == maxCallers {
				return
			}
		}
	}
}

// tokenToTry is callersToTry for the one caller that a test names.
func (c *comparison) tokenToTry(token policy.JSON, tool *policy.Tool) iter.Seq2[*Example, policy.Grant] {
	return func(yield func(*Example, policy.Grant) bool) {
		example := &Example{Tool: tool.Name, Caller: json.RawMessage(canonicalJSON(token))}
		if len(c.old.Roles) == 0 {
			example.OldMode = c.old.DefaultMode
		}
		if grant, ok := c.now.liveGrant(example, tool); ok {
			example.Mode = grant.Mode.Name
			yield(example, grant)
		}
	}
}

// liveGrant returns the example's grant if the tool is live under it. It sets AllowExec in the example if that is needed.
func (s side) liveGrant(e *Example, tool *policy.Tool) (grant policy.Grant, ok bool) {
	for _, allowExec := range []bool{false, true} {
		e.AllowExec = allowExec
		grant, isAdmitted := s.grantOf(e, e.Mode)
		if isAdmitted && isLive(tool, grant) {
			return grant, true
		}
	}
	return policy.Grant{}, false
}

// scopesOfBoth returns the scopes that either side asks for. For a caller who has them, only its roles can make the difference.
func (c *comparison) scopesOfBoth(tool *policy.Tool) []string {
	if old := c.old.tools[tool.Name]; old != nil {
		return slices.Concat(c.now.scopesFor(tool), c.old.scopesFor(old))
	}
	return c.now.scopesFor(tool)
}

func exampleFrom(who caller, tool *policy.Tool, scopes []string) *Example {
	held := who.claims.withScopes(scopes)
	example := &Example{Mode: who.now.mode.Name, Tool: tool.Name, Caller: json.RawMessage(encodeJSON(held.token()))}
	if who.old.role == nil && who.old.mode != nil {
		example.OldMode = who.old.mode.Name
	}
	return example
}

// withCaller returns the example as the call of a remote caller who keeps its mode, if it holds for one.
// Otherwise it returns the example as it is, which holds on stdio.
func (c *comparison) withCaller(example *Example) *Example {
	if example.Caller != nil || len(c.now.Roles) == 0 {
		return example
	}
	for _, shift := range c.shifts {
		if shift.old == nil || shift.now == nil || shift.now.Name != example.Mode || !strings.EqualFold(shift.old.Name, example.Mode) {
			continue
		}
		tool := c.now.tools[example.Tool]
		for remote := range c.callersToTry(callerQuery{cohorts: shift.cohorts}, tool, c.scopesOfBoth(tool)) {
			remote.Asks = example.Asks
			remote.Asked = example.Asked
			remote.Args = example.Args
			remote.AllowExec = example.AllowExec
			if c.isNewlyAllowed(remote) {
				return remote
			}
		}
	}
	return example
}

// grantOf returns the grant under which the side judges the example. mode counts only where no roles choose one.
func (s side) grantOf(e *Example, mode string) (grant policy.Grant, isAdmitted bool) {
	var token policy.Token
	isRemote := e.Caller != nil
	if isRemote && (s.HTTP == nil || json.Unmarshal(e.Caller, &token) != nil || !s.hasScopes(token, e.Tool)) {
		return policy.Grant{}, false
	}
	if isRemote && len(s.Roles) > 0 {
		grant, refusal := s.GrantFor(s.RolesOf(token), e.AllowExec)
		return grant, refusal == nil
	}
	grant, err := s.Grant(mode, e.AllowExec)
	return grant, err == nil
}

// hasIssuer reports whether remote callers have tokens with claims.
func (s side) hasIssuer() bool { return s.HTTP != nil && s.HTTP.OIDC != nil }

func (s side) hasScopes(token policy.Token, name string) bool {
	tool := s.tools[name]
	if tool == nil || s.HTTP.OIDC == nil {
		return true
	}
	scopes, err := token.Scopes()
	return err == nil && tool.RefusedScopes(scopes) == nil
}

// callerFits reports whether an example with a caller states the modes that this build gives it. One from another build may not.
func (c *comparison) callerFits(e *Example) bool {
	grant, isAdmitted := c.now.grantOf(e, e.Mode)
	claimsCount := len(c.shifts) > 0 || c.old.hasIssuer() && c.now.hasIssuer()
	if !claimsCount || !isAdmitted || grant.Mode.Name != e.Mode {
		return false
	}
	if len(c.old.Roles) > 0 {
		return e.OldMode == ""
	}
	return c.old.Mode(e.OldMode) != nil
}
