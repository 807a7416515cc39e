package lint

// This file finds the writing tools that every remote caller can use, in a server that keeps other tools for some.

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func checkOpenWrites(b *build) {
	p := b.Policy
	if p.HTTP == nil || p.HTTP.OIDC == nil || b.probe.layout == nil {
		return
	}
	callers, allAreAdmitted := leastCallers(p)
	if !allAreAdmitted {
		return
	}
	contrast := b.describeRestrictedTool(callers)
	if contrast == "" {
		return
	}
	for _, t := range b.tools {
		if len(t.Scopes) == 0 && b.writesForAnyToken(t, callers) {
			b.report("tool."+t.Name, "Any valid token may call tool %q, which changes things, while %s.", t.Name, contrast)
		}
	}
}

// leastCallers returns the grant of a token with no claims, and then that of each token with just one value that a role names.
// Any other caller has the mode of one of these, and all of its roles. There are none in a policy with no roles.
func leastCallers(p *policy.Policy) (callers []policy.Grant, allAreAdmitted bool) {
	if len(p.Roles) == 0 {
		return nil, true
	}
	tokens := []policy.Token{{}}
	for _, role := range p.Roles {
		for _, value := range role.AnyOf {
			encoded, _ := json.Marshal(value) // A string always encodes.
			tokens = append(tokens, policy.Token{role.Claim: encoded})
		}
	}
	seen := map[string]bool{}
	for _, token := range tokens {
		roles := p.RolesOf(token)
		key := strings.Join(roles, " ")
		if seen[key] {
			continue
		}
		seen[key] = true
		grant, refusal := p.GrantFor(roles, true)
		if refusal != nil {
			return nil, false
		}
		callers = append(callers, grant)
	}
	return callers, true
}

// describeRestrictedTool names a tool, a resource or a prompt that some token can call and one with no claims cannot. It returns "" if there is none.
func (b *build) describeRestrictedTool(callers []policy.Grant) string {
	hasRoles := len(callers) > 0
	mostPrivileged := sample.OutsiderGrants(b.Policy, nil)
	for _, t := range slices.Concat(b.tools, b.offers) {
		switch {
		case hasRoles && !b.isLiveForAny(t.Tool, mostPrivileged):
			// No role has a mode for the tool, so it serves only stdio.
		case len(t.Scopes) > 0:
			return t.title() + " needs a scope"
		case hasRoles && !b.isLiveForAny(t.Tool, callers[:1]):
			return t.title() + " needs a role"
		}
	}
	return ""
}

func (b *build) writesForAnyToken(t *liveTool, callers []policy.Grant) bool {
	if len(callers) == 0 {
		// With no roles, all callers have the mode that the server was started in.
		return slices.ContainsFunc(t.grants, func(g policy.Grant) bool { return b.changesSharedThings(t, g) })
	}
	return !slices.ContainsFunc(callers, func(g policy.Grant) bool { return !b.changesSharedThings(t, g) })
}

// changesSharedThings reports whether the tool is live under the grant, and can change more than the caller's own memory.
func (b *build) changesSharedThings(t *liveTool, grant policy.Grant) bool {
	if t.can.Effects.ReadOnly {
		return false
	}
	if t.isUnknown() {
		return t.isLive(grant) && grant.Admits(t.Roles)
	}
	reach := b.probe.layout.Reach(t.Tool, grant)
	if reach.Refused() != nil {
		return false
	}
	isChanged := func(root string) bool { return reach.Changes(root) && !b.Policy.Root(root).PerUser }
	return t.can.Opaque || slices.ContainsFunc(t.Roots, isChanged)
}
