package diff

// An offer is a resource or a prompt. Each is served by a tool of its own, so its parameters, scopes and roles
// are compared by the rules for tools. This file has what the two share, and resource.go and prompt.go the rest.

import (
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// subjectOf returns what a summary calls the tool: "tool read_file", "resource runbooks" or "prompt triage".
func subjectOf(tool *policy.Tool) string { return strings.Replace(tool.Address(), ".", " ", 1) }

func (c *comparison) compareOffers() {
	for _, now := range c.now.offers {
		old := c.old.tools[now.Name]
		switch {
		case old != nil:
			c.compareOffer(old, now)
		case now.Resource != nil:
			c.addResource(now)
		default:
			c.addPrompt(now)
		}
	}
	for _, old := range c.old.offers {
		if c.now.tools[old.Name] == nil {
			c.narrower(old.Address(), "%s is removed", subjectOf(old))
		}
	}
}

// compareOffer leaves the roles to compareRoles.
func (c *comparison) compareOffer(old, now *policy.Tool) {
	if now.Resource != nil {
		c.compareResource(old, now)
	} else {
		c.comparePrompt(old, now)
	}
	c.compareScopes(old, now)
	c.compareText(now.Address()+".description", "the description of "+subjectOf(now), old.Description, now.Description)
}

// describeOffers returns what follows the tools of a new build in its summary. It is empty if the build has no offer.
func (s side) describeOffers() string {
	var text string
	if len(s.Resources) > 0 {
		resources := texts(s.Resources, func(r policy.Resource) string { return r.Name + " (" + describeFiles(&r) + ")" })
		text += "; " + named("resource", resources)
	}
	if len(s.Prompts) > 0 {
		text += "; " + named("prompt", texts(s.Prompts, func(p policy.Prompt) string { return p.Name }))
	}
	return text
}
