package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// sortCallers works out how the modes of remote callers change. It must come before any example is looked for.
func (c *comparison) sortCallers() {
	// Roles bind nothing on stdio, and HTTP that comes or goes is reported on its own.
	servesBoth := c.old.HTTP != nil && c.now.HTTP != nil
	if !servesBoth || len(c.old.Roles)+len(c.now.Roles) == 0 {
		return
	}
	c.shifts = findShifts(c.old, c.now)
	for _, shift := range c.shifts {
		if shift.old != nil && shift.now != nil {
			c.staying = append(c.staying, shift.cohorts...)
		}
	}
	// The caller with the least rights shows best how far a change reaches.
	slices.SortStableFunc(c.staying, func(a, b cohort) int {
		return cmp.Or(cmp.Compare(len(a.now.mode.Write), len(b.now.mode.Write)), cmp.Compare(a.now.mode.Exec, b.now.mode.Exec))
	})
}

// compareRoles compares what each remote caller gets: its mode, its tools and its roots. The other
// rules have compared each mode with itself, for a caller from whom nothing is kept.
func (c *comparison) compareRoles() {
	if len(c.shifts) == 0 {
		return
	}
	newMembers := map[*policy.Role][]cohort{}
	for _, shift := range c.shifts {
		c.compareAdmissions(shift, newMembers)
	}
	for i := range c.now.Roles {
		if cohorts := newMembers[&c.now.Roles[i]]; len(cohorts) > 0 {
			c.addNewMembers(&c.now.Roles[i], cohorts)
		}
	}
	for i := range c.now.Roots {
		now := &c.now.Roots[i]
		if old := c.old.Root(c.oldName[now.Name]); old != nil {
			c.compareRootRoles(old, now)
		}
	}
	for i := range c.now.Tools {
		now := &c.now.Tools[i]
		if old := c.old.tools[now.Name]; old != nil {
			c.compareToolRoles(old, now)
			c.compareRolesOfHandler(now)
			c.compareWithHiddenRoots(old, now)
			c.compareServedPrograms(old, now)
		}
	}
	for _, now := range c.now.offers {
		if old := c.old.tools[now.Name]; old != nil {
			c.compareToolRoles(old, now)
		}
	}
}

// compareAdmissions reports the callers who get in, are shut out, or get another mode. It does so once for each role.
// It puts those who gain only by joining a role in newMembers, so that one change tells of them whichever mode they had.
func (c *comparison) compareAdmissions(shift modeShift, newMembers map[*policy.Role][]cohort) {
	kind, isChange := c.judgeShift(shift)
	if !isChange {
		return
	}
	told := map[*policy.Role]bool{}
	for i, group := range shift.cohorts {
		role := group.now.role
		if shift.now == nil {
			role = group.old.role
		}
		if told[role] {
			continue
		}
		told[role] = true
		if kind == Wider && role != nil && c.describeNewMembers(role.Name) != "" {
			ofRole := slices.DeleteFunc(slices.Clone(shift.cohorts), func(k cohort) bool { return k.now.role != role })
			oldMembers := callerQuery{cohorts: ofRole, in: []audience{c.old.members(role.Name)}}
			if oldMembers.first() == nil {
				newMembers[role] = append(newMembers[role], ofRole...)
				continue
			}
		}
		query := callerQuery{cohorts: shift.cohorts[i : i+1]}
		summary := describeAdmission(*query.first())
		if kind == Wording {
			summary += "; that alone lets them do no more"
		}
		c.add(kind, c.addressOfAdmission(group), "%s", summary).
			withExample(hint{callers: &query, onlyWrites: true}, hint{callers: &query})
	}
}

// addNewMembers records the cohorts that get a role's mode because the role takes further values.
func (c *comparison) addNewMembers(role *policy.Role, cohorts []cohort) {
	// A caller who was refused gains the most, so it comes first.
	refused := slices.DeleteFunc(slices.Clone(cohorts), func(k cohort) bool { return k.old.mode != nil })
	query := callerQuery{cohorts: unique(slices.Concat(refused, cohorts))}
	earlier := unique(texts(query.cohorts, func(k cohort) string { return k.old.describeAsPast() }))
	c.wider("role."+role.Name, "%s, and so gives mode %s to callers %s", c.describeNewMembers(role.Name), role.Mode, strings.Join(earlier, " or ")).
		withExample(hint{callers: &query, onlyWrites: true}, hint{callers: &query})
}

// describeNewMembers returns "" unless both policies have the role, and it names a value that it did not.
func (c *comparison) describeNewMembers(role string) string {
	before := c.old.members(role).values
	after := c.now.members(role).values
	added := without(after, before)
	if len(before) == 0 || len(added) == 0 {
		return ""
	}
	verb := "now takes"
	if isSubset(before, after) {
		verb = "now also takes"
	}
	values := texts(added, func(v claimValue) string { return v.value })
	return fmt.Sprintf("role %s %s %s in %q", role, verb, quotedList(values), added[0].claim)
}

// judgeShift says which way access moves for the callers of a shift, by their modes alone.
func (c *comparison) judgeShift(shift modeShift) (kind Kind, isChange bool) {
	switch {
	case shift.old == nil && shift.now == nil:
		return "", false
	case shift.old == nil:
		return Wider, true
	case shift.now == nil:
		return Narrower, true
	}
	earlier := c.old.Mode(shift.now.Name)
	if earlier == shift.old {
		return "", false
	}
	// Other rules find an edit harmless because this mode wrote a root. For these callers, their own mode must have written it.
	concernsThem := func(root string) bool {
		sawIt := callerQuery{cohorts: shift.cohorts, in: []audience{c.old.rootAudience(root)}}.first() != nil
		return sawIt || c.seesAny(shift.cohorts, c.renamed([]string{root}))
	}
	if earlier != nil && slices.ContainsFunc(without(earlier.Write, shift.old.Write), concernsThem) {
		return Wider, true
	}
	return c.judgeModeSwitch(shift.old, shift.now, shift.cohorts), true
}

// addressOfAdmission returns the role that gives the callers their mode, or else the one that did.
func (c *comparison) addressOfAdmission(group cohort) string {
	switch {
	case group.now.role != nil:
		return "role." + group.now.role.Name
	case group.old.role != nil && c.now.Role(group.old.role.Name) != nil:
		return "role." + group.old.role.Name
	}
	return "http"
}

// describeAsPast completes "callers", for an admission of the old policy.
func (a *admission) describeAsPast() string {
	switch {
	case a.mode == nil:
		return "who were refused"
	case a.role == nil:
		return "of a server that was started in mode " + a.mode.Name
	}
	return "who had mode " + a.mode.Name
}

func describeAdmission(who caller) string {
	old := who.old
	now := who.now
	earlier := "callers " + old.describeAsPast()
	switch {
	case now.mode == nil && old.role == nil:
		return fmt.Sprintf("callers who have no role with a mode are now refused, such as %s", who.claims)
	case now.mode == nil:
		return fmt.Sprintf("callers who had mode %s from role %s are now refused, such as %s", old.mode.Name, old.role.Name, who.claims)
	case now.role == nil:
		return fmt.Sprintf("with no roles, a server that is started in mode %s gives it to %s, such as %s", now.mode.Name, earlier, who.claims)
	}
	return fmt.Sprintf("role %s now gives mode %s to %s, such as %s", now.role.Name, now.mode.Name, earlier, who.claims)
}

// movers returns the callers whom both sides give a mode, and who are in the one audience and not in the other.
func (c *comparison) movers(in, outside audience) callerQuery {
	return callerQuery{cohorts: c.staying, in: []audience{in}, outside: []audience{outside}}
}

func (c *comparison) compareRootRoles(old, now *policy.Root) {
	at := "root." + now.Name
	before := c.old.audience(old.Roles)
	after := c.now.audience(now.Roles)
	gaining := c.movers(after, before)
	if who := gaining.first(); who != nil {
		address, cause := c.causeOfAudience(at, old.Roles, now.Roles, who)
		callers := "more callers, such as " + who.claims.String()
		if after.everyone {
			callers = c.now.describeAdmitted()
		}
		c.wider(address, "root %s is now open to %s, since %s", now.Name, callers, cause).withExample(hint{callers: &gaining, root: now})
	}
	if who := c.movers(before, after).first(); who != nil {
		c.narrower(at+".roles", "root %s is now hidden from more callers, such as %s", now.Name, who.claims)
	}
}

// describeAdmitted describes the remote callers who get any mode.
func (s side) describeAdmitted() string {
	roles, isOpen := s.rolesGiving(func(*policy.Mode) bool { return true })
	if isOpen {
		return "every caller"
	}
	return "every caller who gets in (" + named("role", roles) + ")"
}

func (c *comparison) compareToolRoles(old, now *policy.Tool) {
	at := now.Address()
	subject := subjectOf(now)
	before := c.old.audience(old.Roles)
	after := c.now.audience(now.Roles)
	gaining := c.movers(after, before)
	if who := c.firstCallerOf(now, gaining); who != nil {
		address, cause := c.causeOfAudience(at, old.Roles, now.Roles, who)
		c.wider(address, "%s is now open to more callers, such as %s, since %s", subject, who.claims, cause).
			withExample(hint{callers: &gaining, tool: now})
	} else if gaining.first() != nil {
		obstacle := "their modes or roots leave it a stub"
		if now.Resource != nil {
			obstacle = "its root is hidden from them"
		}
		c.wording(at+".roles", "%s is now for more callers, but %s", subject, obstacle)
	}
	if who := c.movers(before, after).first(); who != nil {
		c.narrower(at+".roles", "%s is now closed to more callers, such as %s", subject, who.claims)
	}
}

// compareRolesOfHandler reports each role that a caller of a handler gains or loses. The
// handler is told the names of its caller's roles, and may grant or refuse by any of them.
func (c *comparison) compareRolesOfHandler(tool *policy.Tool) {
	if tool.Abilities().Kind != policy.KindHandler {
		return
	}
	names := texts(slices.Concat(c.now.Roles, c.old.Roles), func(role policy.Role) string { return role.Name })
	for _, name := range unique(names) {
		before := c.old.members(name)
		after := c.now.members(name)
		at := "role." + name
		if c.now.Role(name) == nil {
			at = "http"
		}
		if c.firstCallerOf(tool, c.movers(after, before)) != nil {
			c.wider(at, "handlers now see role %s on more callers, and their code may grant by it", name)
		}
		if c.firstCallerOf(tool, c.movers(before, after)) != nil {
			c.wider(at, "handlers now see role %s on fewer callers, and their code may refuse by it", name)
		}
	}
}

// causeOfAudience says why a tool or a root now lets the caller in, and where. That is its roles attribute if that changed,
// and otherwise the role that now takes the caller.
func (c *comparison) causeOfAudience(block string, old, now []string, who *caller) (address, cause string) {
	held := c.now.RolesOf(who.claims.token())
	opening := slices.IndexFunc(now, func(role string) bool { return slices.Contains(held, role) })
	switch {
	case opening < 0:
		return block + ".roles", "it no longer needs " + c.old.describeRoles(old)
	case !sameSet(old, now):
		return block + ".roles", "it is now for " + c.now.describeRoles(now)
	case c.now.members(now[opening]).everyone:
		return "role." + now[opening], "role " + now[opening] + " now takes any token"
	}
	return "role." + now[opening], cmp.Or(c.describeNewMembers(now[opening]), "role "+now[opening]+" now has more members")
}
