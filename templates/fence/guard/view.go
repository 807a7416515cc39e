package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// view is the tools that some callers get. A server has one, unless it serves by role.
// Then callers share a view if their roles give them the same mode, tools and roots.
type view struct {
	key   viewKey
	grant policy.Grant
	// name is [Setup.View].
	name string
	// tools are the listed ones, in the policy's order.
	tools  []*Tool
	offers Offers
}

// viewKey is all that roles decide. Each list is joined by commas, which no name holds.
type viewKey struct {
	mode        string
	hiddenRoots string
	closedTools string
}

func (g *Guard) keyOf(grant policy.Grant) viewKey {
	key := viewKey{mode: grant.Mode.Name}
	if grant.Caller == nil {
		return key
	}
	var closed []string
	for i := range g.config.Policy.Tools {
		if tool := &g.config.Policy.Tools[i]; !grant.Admits(tool.Roles) {
			closed = append(closed, tool.Name)
		}
	}
	for _, offer := range g.offerRules {
		if !grant.Admits(offer.Roles) {
			closed = append(closed, offer.Name)
		}
	}
	key.closedTools = strings.Join(closed, ",")
	key.hiddenRoots = strings.Join(grant.Caller.HiddenRoots, ",")
	return key
}

// Tools returns the listed tools, in the policy's order. If the server serves by role it returns none: use [Guard.ToolsFor].
func (g *Guard) Tools() []*Tool {
	if g.config.ByRole {
		return nil
	}
	return g.modes[0].tools
}

// ToolsFor returns the tools that are listed to the caller. It refuses a caller whose roles give it no mode.
func (g *Guard) ToolsFor(caller Caller) ([]*Tool, *policy.Refusal) {
	v, refusal := g.viewFor(caller)
	if refusal != nil {
		return nil, refusal
	}
	return v.tools, nil
}

func (g *Guard) viewFor(caller Caller) (*view, *policy.Refusal) {
	if !g.config.ByRole {
		return g.modes[0], nil
	}
	grant, refusal := g.grantFor(caller)
	if refusal != nil {
		return nil, refusal
	}
	v, err := g.viewOf(grant)
	if err != nil {
		g.config.Log.Error("the tools of some roles cannot be set up", "error", err)
		return nil, &policy.Refusal{Reason: policy.ReasonScope, Cause: "the tools of the user's roles could not be set up", Next: "Tell the user."}
	}
	return v, nil
}

// ViewID returns a text that is the same for callers whose roles give them the same mode, tools
// and roots, and that names none of those. It is empty unless the server serves the caller by role.
func (g *Guard) ViewID(caller Caller) string {
	grant, _ := g.grantFor(caller) // A caller who is refused has no membership.
	if grant.Caller == nil {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", g.keyOf(grant)))
	return hex.EncodeToString(sum[:16])
}

// ToolsUnder returns the listed tools under one of [Config.Grants], as a caller with every role gets them.
func (g *Guard) ToolsUnder(grant policy.Grant) []*Tool { return g.viewUnder(grant).tools }

// viewUnder returns an empty view for a mode that is not served.
func (g *Guard) viewUnder(grant policy.Grant) *view {
	for _, v := range g.modes {
		if v.grant.Mode == grant.Mode {
			return v
		}
	}
	return &view{}
}

// ServesByRole reports whether the tools depend on the caller.
func (g *Guard) ServesByRole() bool { return g.config.ByRole }

// Scopes returns those of the tools and offers that are live for some caller, sorted.
// A stub has none, so that a user is not asked to grant what the server cannot use.
func (g *Guard) Scopes() []string {
	var scopes []string
	for _, v := range g.modes {
		for _, tool := range slices.Concat(v.tools, v.offers) {
			scopes = append(scopes, tool.Scopes()...)
		}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// grantFor returns the caller's grant.
func (g *Guard) grantFor(caller Caller) (policy.Grant, *policy.Refusal) {
	c := g.config
	if !c.ByRole {
		return c.Grant, nil
	}
	// A role for everyone is only for those who have a token.
	if caller.Token == nil {
		return c.Policy.GrantFor(nil, false)
	}
	return c.Policy.GrantFor(c.Policy.RolesOf(caller.Token), c.Grant.AllowExec)
}

// viewOf returns the view of a grant, and makes it if it is the first of its kind.
func (g *Guard) viewOf(grant policy.Grant) (*view, error) {
	key := g.keyOf(grant)
	if known, isKnown := g.views.Load(key); isKnown {
		return known.(*view), nil
	}
	g.settingUp.Lock()
	defer g.settingUp.Unlock()
	// Another request may have made it in the meantime.
	if known, isKnown := g.views.Load(key); isKnown {
		return known.(*view), nil
	}
	v := &view{key: key, grant: grant}
	if g.config.ByRole {
		v.name = key.mode + "/" + key.hiddenRoots
	}
	for i := range g.config.Policy.Tools {
		rules := &g.config.Policy.Tools[i]
		t, err := g.newTool(v, rules)
		if err != nil {
			return nil, fmt.Errorf("tool %q: %w", rules.Name, err)
		}
		isUnlistedStub := t.Refusal != nil && rules.Unlisted
		if !isUnlistedStub {
			v.tools = append(v.tools, t)
		}
	}
	if err := g.addOffers(v); err != nil {
		return nil, err
	}
	g.views.Store(key, v)
	return v, nil
}

func (v *view) workingTools() []*policy.Tool {
	var working []*policy.Tool
	for _, t := range v.tools {
		if t.Refusal == nil && t.Shortfall == nil {
			working = append(working, t.rules.Under(v.grant))
		}
	}
	return working
}

// checkRoleModes fails if the server serves by role, and could give a caller no mode or one that it lacks.
func checkRoleModes(c Config) error {
	if !c.ByRole {
		return nil
	}
	for _, role := range c.Policy.Roles {
		if role.Mode != "" && c.Policy.Mode(role.Mode) == nil {
			return fmt.Errorf("role %q has the mode %q, which this build lacks", role.Name, role.Mode)
		}
	}
	if len(c.Policy.RoleModes()) == 0 {
		return errors.New("no role has a mode, so every caller would be refused")
	}
	return nil
}
