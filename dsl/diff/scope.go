package diff

// This file says who may call a tool, and compares the scopes that it needs.

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareScopes(old, now *policy.Tool) {
	at := "tool." + now.Name + ".scopes"
	if dropped := without(old.Scopes, now.Scopes); len(dropped) > 0 {
		summary := fmt.Sprintf("tool %s no longer needs the %s", now.Name, named("scope", texts(dropped, strconv.Quote)))
		if c.now.hasIssuer() {
			// This also names any scope that is new.
			c.wider(at, "%s, so over HTTP it is open to %s", summary, c.now.describeTokens(now)).withExample(hint{tool: now, onlyNewScopes: true})
			return
		}
		c.wider(at, "%s", summary)
	}
	if added := without(now.Scopes, old.Scopes); len(added) > 0 {
		c.narrower(at, "tool %s now needs the %s", now.Name, named("scope", texts(added, strconv.Quote)))
	}
}

// describeCallers always starts with stdio, where no scope or role binds.
func (s side) describeCallers(tool *policy.Tool) string {
	const local = "anyone on stdio"
	switch {
	case s.HTTP == nil:
		return local
	case s.hasIssuer():
		return local + "; over HTTP, " + s.describeTokens(tool)
	case s.HTTP.TokenEnv != "":
		return local + "; over HTTP, anyone with " + describeAuth(s.HTTP)
	}
	return fmt.Sprintf("%s; over HTTP, anyone who can reach %q, with no token", local, s.HTTP.Listen)
}

// describeTokens says what the token of a remote caller must have.
func (s side) describeTokens(tool *policy.Tool) string {
	var needs []string
	if len(tool.Scopes) > 0 {
		needs = append(needs, "the "+named("scope", texts(tool.Scopes, strconv.Quote)))
	}
	if len(tool.Roles) > 0 {
		needs = append(needs, s.describeRoles(tool.Roles))
	}
	if len(s.Roles) > 0 {
		var givers []string
		// isOpen is whether every token gets a mode, and the tool is live in each.
		isOpen := true
		for _, way := range s.admissions() {
			if way.mode != nil && mayBeLive(tool, policy.Grant{Mode: way.mode, AllowExec: true}) {
				givers = append(givers, way.role.Name)
			} else {
				isOpen = false
			}
		}
		if len(givers) == 0 {
			return "nobody, since it is live in no role's mode"
		}
		if !isOpen {
			needs = append(needs, "its mode from "+s.describeRoles(givers))
		}
	}
	if len(needs) == 0 {
		return "any token"
	}
	return "a token that has " + strings.Join(needs, ", and ")
}

// describeRoles says so of a role that every caller has, since its name does not show that.
func (s side) describeRoles(names []string) string {
	described := texts(names, func(name string) string {
		if s.members(name).everyone {
			return name + " (any token)"
		}
		return name
	})
	return "role " + strings.Join(described, " or ")
}
