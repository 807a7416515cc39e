package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// callers makes up the remote callers of a build in which roles bind. Each has as many roles
// as it can, so that what it is refused shows that no other role makes up for those it lacks.
func callers(p *policy.Policy) []cross.Caller {
	if p.HTTP == nil || len(p.Roles) == 0 {
		return nil
	}
	var list []cross.Caller
	var withMode []string
	for _, role := range p.Roles {
		if role.Mode != "" {
			withMode = append(withMode, role.Name)
		}
	}
	if outsider, exists := sample.Without(p, withMode); exists {
		list = append(list, newCaller("with no mode", outsider, nil))
	}
	for _, outsider := range sample.Outsiders(p, nil) {
		deciding := slices.IndexFunc(outsider.Roles, func(role string) bool { return slices.Contains(withMode, role) })
		list = append(list, newCaller("as "+outsider.Roles[deciding], outsider, nil))
	}
	for _, roles := range roleLists(p) {
		list = append(list, callersAbout(p, roles)...)
	}
	return list
}

// roleLists returns each list of roles that a tool, a root, a resource or a prompt has, once. They are sorted, so that a new tool moves no line.
func roleLists(p *policy.Policy) [][]string {
	var lists [][]string
	for _, root := range p.Roots {
		lists = append(lists, root.Roles)
	}
	for _, tool := range p.Tools {
		lists = append(lists, tool.Roles)
	}
	for _, tool := range p.OfferTools() {
		lists = append(lists, tool.Roles)
	}
	lists = slices.DeleteFunc(lists, func(roles []string) bool { return len(roles) == 0 })
	slices.SortFunc(lists, slices.Compare)
	return slices.CompactFunc(lists, slices.Equal)
}

// callersAbout returns, for each mode, a caller with none of the roles, and one with each of them.
func callersAbout(p *policy.Policy, roles []string) []cross.Caller {
	var list []cross.Caller
	add := func(name string, outsiders []sample.Outsider) {
		seen := map[string]bool{}
		for _, outsider := range outsiders {
			if !seen[outsider.Mode] {
				seen[outsider.Mode] = true
				list = append(list, newCaller(fmt.Sprintf("%s in %s", name, outsider.Mode), outsider, roles))
			}
		}
	}
	add("without "+strings.Join(roles, " or "), sample.Outsiders(p, roles))
	for i, role := range roles {
		lacksIt := func(outsider sample.Outsider) bool { return !slices.Contains(outsider.Roles, role) }
		others := slices.Concat(roles[:i], roles[i+1:])
		members := slices.DeleteFunc(sample.Outsiders(p, others), lacksIt)
		if len(members) == 0 {
			// The role comes only with one of the others.
			members = slices.DeleteFunc(sample.Outsiders(p, nil), lacksIt)
		}
		add("with "+role, members)
	}
	return list
}

func newCaller(name string, outsider sample.Outsider, about []string) cross.Caller {
	return cross.Caller{Name: name, Claims: string(outsider.Claims), Roles: outsider.Roles, Mode: outsider.Mode, About: about}
}
