package diff

import (
	"reflect"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func upstreamOf(tool *policy.Tool) *policy.Upstream { return tool.Abilities().Upstream }

// findOwner returns the block that has a tool's exec block and roots, and what a summary calls it.
// That is the upstream, for a tool that stays with one. So a change there is told once, and not for each tool.
func (c *comparison) findOwner(tool *policy.Tool) (address, subject string) {
	now := upstreamOf(tool)
	if now == nil {
		return "tool." + tool.Name, "tool " + tool.Name
	}
	address = "upstream." + now.Name
	if c.keepsUpstream(tool) {
		return address, "upstream " + now.Name
	}
	return address, "tool " + tool.Name
}

// keepsUpstream reports whether a tool has the upstream that it had, also under another name.
func (c *comparison) keepsUpstream(tool *policy.Tool) bool {
	old := upstreamOf(c.old.tools[tool.Name])
	now := upstreamOf(tool)
	if old == nil || now == nil {
		return false
	}
	if old.Name == now.Name {
		return true
	}
	// In a rename, the tools that shared the upstream still do, and no other joins them.
	for name, other := range c.now.tools {
		if previous := c.old.tools[name]; previous != nil && usesUpstream(previous, old.Name) != usesUpstream(other, now.Name) {
			return false
		}
	}
	return true
}

func usesUpstream(tool *policy.Tool, name string) bool {
	upstream := upstreamOf(tool)
	return upstream != nil && upstream.Name == name
}

// hasLimitOfUpstream reports whether the exec block of a tool's upstream sets a limit on one side at least, and the tool on neither.
func (c *comparison) hasLimitOfUpstream(tool *policy.Tool, attribute string) bool {
	if !c.keepsUpstream(tool) {
		return false
	}
	block := "tool." + tool.Name
	found := false
	for _, s := range []side{c.old, c.now} {
		if !s.hasAttribute(block, attribute) {
			continue
		}
		// The tool's address leads to the upstream block, unless the tool sets the limit itself.
		if s.build.Range(block+"."+attribute) != s.build.Range(block+".exec."+attribute) {
			return false
		}
		found = true
	}
	return found
}

// compareUpstreamTool compares two tools that both pass their calls on.
func (c *comparison) compareUpstreamTool(old, now *policy.Tool) {
	before := upstreamOf(old)
	after := upstreamOf(now)
	at := "tool." + now.Name
	if !c.keepsUpstream(now) {
		c.wider(at+".upstream", "tool %s moves from upstream %s to %s, and so shares a server's state and limits with other tools than before",
			now.Name, before.Name, after.Name)
	}
	c.compareSources(old, now)
	switch {
	case before.Tool.Name != after.Tool.Name:
		c.wider(at+".upstream_tool", "tool %s now calls %q of upstream %s, not %q", now.Name, after.Tool.Name, after.Name, before.Tool.Name).
			withExample(hint{tool: now})
	case !sameInput(old, now):
		c.compareUpstreamParams(old, now)
	}
	c.compareClaims(old, now)
	c.compareUpstreamTexts(old, now)
}

// sameInput reports whether two upstreams' tools have one input schema, narrowed alike. Most do, and then it need not be parsed.
func sameInput(old, now *policy.Tool) bool {
	return old.Upstream.Tool.InputSchema == now.Upstream.Tool.InputSchema &&
		slices.Equal(old.Upstream.Fixed, now.Upstream.Fixed) &&
		slices.Equal(old.Upstream.Omitted, now.Upstream.Omitted) &&
		reflect.DeepEqual(old.Params, now.Params)
}

// compareSources compares how the server is started or reached.
func (c *comparison) compareSources(old, now *policy.Tool) {
	could := old.Abilities()
	can := now.Abilities()
	at, subject := c.findOwner(now)
	switch {
	case could.Exec != nil && can.Exec != nil:
		c.compareExec(now, could.Exec, can.Exec)
		c.compareScratch(old, now)
	case can.Exec != nil:
		c.wider(at+".exec", "%s ran %s; it now runs %s", subject, c.old.describeRun(old), c.now.describeRun(now))
	default:
		if could.Upstream.URL != can.Upstream.URL {
			c.wider(at+".http.url", "%s ran %s; it now runs %s", subject, c.old.describeRun(old), c.now.describeRun(now)).
				withExample(hint{tool: now})
		}
		c.compareTokens(at+".http.token", subject, could.Upstream.Token, can.Upstream.Token)
	}
	// Neither way allows all that the other does.
	switch {
	case can.Upstream.PerCall && !could.Upstream.PerCall:
		c.wider(at+".per_call", "%s now starts a child for each call, so several can run at once, and none knows of earlier calls", subject)
	case could.Upstream.PerCall && !can.Upstream.PerCall && can.Exec != nil:
		c.wider(at+".per_call", "%s now has one child that lasts, and can carry data from one call to the next", subject)
	}
	if could.Upstream.Protocol != can.Upstream.Protocol {
		c.addAt(Wider, c.now.protocolPosition(now), Text{}, "%s now speaks protocol %q, not %q, and its tools may behave in another way",
			subject, can.Upstream.Protocol, could.Upstream.Protocol)
	}
}

// compareTokens also reports a lost token as wider, since the token may be what limits the calls.
func (c *comparison) compareTokens(at, subject, old, now string) {
	switch {
	case c.isSameSecret(old, now):
	case now == "":
		c.wider(at, "%s no longer gets secret %s as its token, which may have held it back", subject, old)
	default:
		c.wider(at, "%s now gets secret %s as its token", subject, now)
	}
}

// withoutUnlockedTools returns a policy without the upstreams' tools that have no definition.
// No server can have had such a tool, so it counts as absent.
func withoutUnlockedTools(p *policy.Policy) *policy.Policy {
	locked := *p
	locked.Tools = slices.DeleteFunc(slices.Clone(p.Tools), func(tool policy.Tool) bool {
		return tool.Upstream != nil && tool.Upstream.Tool.InputSchema == ""
	})
	return &locked
}
