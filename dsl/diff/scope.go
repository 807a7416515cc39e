package diff

// This file says who may call a tool, and compares the scopes that it needs.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareScopes(old, now *policy.Tool) {
	at := now.Address() + ".scopes"
	if dropped := without(old.Scopes, now.Scopes); len(dropped) > 0 {
		summary := fmt.Sprintf("%s no longer needs the %s", subjectOf(now), named("scope", texts(dropped, strconv.Quote)))
		if c.now.hasIssuer() {
			// This also names any scope that is new.
			c.wider(at, "%s, so over HTTP it is open to %s", summary, c.now.describeTokens(now)).withExample(hint{tool: now, onlyNewScopes: true})
			return
		}
		c.wider(at, "%s", summary)
	}
	if added := without(now.Scopes, old.Scopes); len(added) > 0 {
		c.narrower(at, "%s now needs the %s", subjectOf(now), named("scope", texts(added, strconv.Quote)))
	}
}

// describeCallers starts with the modes, which bind every caller. Scopes and roles bind only over HTTP.
func (s side) describeCallers(tool *policy.Tool) string {
	modes := s.modesThatRun(tool)
	if len(modes) == 0 {
		return "nobody, since it is live in no mode"
	}
	local := "in " + named("mode", texts(modes, modeName)) + ", the client on stdio"
	switch {
	case s.HTTP == nil:
		return local
	case s.hasIssuer():
		return local + ", and over HTTP " + s.describeTokens(tool)
	case s.HTTP.TokenEnv != "":
		return local + ", and over HTTP anyone with " + describeAuth(s.HTTP)
	}
	return fmt.Sprintf("%s, and over HTTP anyone who can reach %q, with no token", local, s.HTTP.Listen)
}

func modeName(mode *policy.Mode) string { return mode.Name }

// describeTokens says what the token of a remote caller must have.
func (s side) describeTokens(tool *policy.Tool) string {
	runsIn := func(mode *policy.Mode) bool { return s.runsUnder(tool, policy.Grant{Mode: mode, AllowExec: true}) }
	givers, isOpen := s.rolesGiving(runsIn)
	var needs []string
	switch {
	case len(s.Roles) == 0:
	case len(givers) == 0:
		return "nobody, since it is live in no role's mode"
	case isOpen && len(tool.Roles) == 0:
	case len(tool.Roles) == 0, isSubset(givers, tool.Roles):
		needs = []string{s.describeRoles(givers)}
	case isOpen, isSubset(tool.Roles, givers):
		needs = []string{s.describeRoles(tool.Roles)}
	default:
		needs = []string{"both " + s.describeRoles(tool.Roles), s.describeRoles(givers)}
	}
	switch roots := s.neededRoots(tool, givers); len(roots) {
	case 0:
	case 1:
		needs = append(needs, s.describeRoles(s.Root(roots[0]).Roles)+" (for root "+roots[0]+")")
	default:
		needs = append(needs, "roles that open as many of "+named("root", roots)+" as it needs")
	}
	if len(tool.Scopes) > 0 {
		needs = append(needs, "the "+named("scope", texts(tool.Scopes, strconv.Quote)))
	}
	if len(needs) == 0 {
		return "anyone with a token"
	}
	// Without the comma, "role a or b and the scope c" could mean that role a is enough.
	separator := " and "
	if slices.ContainsFunc(needs, func(need string) bool { return strings.Contains(need, " or ") }) {
		separator = ", and "
	}
	text := "anyone with " + strings.Join(needs, separator)
	if earlier := s.rolesInTheWay(runsIn); len(earlier) > 0 {
		text += ", unless the earlier " + s.describeRoles(earlier) + " sets their mode"
	}
	return text
}

// neededRoots returns the tool's roots that may be hidden from a caller of the givers, if it cannot run with all of those hidden.
func (s side) neededRoots(tool *policy.Tool, givers []string) []string {
	hidden := slices.DeleteFunc(slices.Clone(tool.Roots), func(root string) bool {
		roles := s.Root(root).Roles
		return s.rootAudience(root).everyone || isSubset(givers, roles) || len(tool.Roles) > 0 && isSubset(tool.Roles, roles)
	})
	isStopped := func(giver string) bool { return !s.mayRun(tool, hiding(s.Mode(s.Role(giver).Mode), hidden)) }
	if len(hidden) > 0 && slices.ContainsFunc(givers, isStopped) {
		return hidden
	}
	return nil
}

// rolesInTheWay returns the roles that give an unwanted mode, and stand before one that gives a wanted mode.
// A caller gets the mode of its first role that has one.
func (s side) rolesInTheWay(isWanted func(*policy.Mode) bool) []string {
	var inTheWay, passed []string
	for _, way := range s.admissions() {
		switch {
		case way.role == nil:
		case isWanted(way.mode):
			inTheWay = passed
		default:
			passed = append(passed, way.role.Name)
		}
	}
	return inTheWay
}

// rolesGiving returns the roles that give a wanted mode. isOpen is whether every token gets such a mode.
func (s side) rolesGiving(isWanted func(*policy.Mode) bool) (roles []string, isOpen bool) {
	isOpen = true
	for _, way := range s.admissions() {
		switch {
		case way.mode == nil || !isWanted(way.mode):
			isOpen = false
		case way.role != nil:
			roles = append(roles, way.role.Name)
		}
	}
	return roles, isOpen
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
