package lint

// This file has the rules about roles. Those about hidden roots skip a build with no http, where roles bind nothing.

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkUnusedRoles finds nothing in a policy with a handler, which can ask for any role.
func checkUnusedRoles(r *review) {
	if len(r.config.Handlers) > 0 {
		return
	}
	first := r.builds[0]
	for _, role := range first.Policy.Roles {
		if !slices.ContainsFunc(r.builds, func(b *build) bool { return b.usesRole(role.Name) }) {
			r.report(first.Range("role."+role.Name), "Role %q has no mode, and opens no tool or root.", role.Name)
		}
	}
}

func (b *build) usesRole(name string) bool {
	p := b.Policy
	role := p.Role(name)
	hasMode := role != nil && role.Mode != ""
	opensTool := slices.ContainsFunc(p.Tools, func(tool policy.Tool) bool { return slices.Contains(tool.Roles, name) })
	opensRoot := slices.ContainsFunc(p.Roots, func(root policy.Root) bool { return slices.Contains(root.Roles, name) })
	opensOffer := slices.ContainsFunc(b.offers, func(t *liveTool) bool { return slices.Contains(t.Roles, name) })
	return hasMode || opensTool || opensRoot || opensOffer
}

// checkShadowedRoles passes a role whose callers get its mode from an earlier role.
func checkShadowedRoles(b *build) {
	p := b.Policy
	callers := sample.Outsiders(p, nil)
	for i, role := range p.Roles {
		getsItsMode := func(caller sample.Outsider) bool {
			return caller.Mode == role.Mode && slices.Contains(caller.Roles, role.Name)
		}
		if role.Mode == "" || slices.ContainsFunc(callers, getsItsMode) {
			continue
		}
		b.report("role."+role.Name+".mode", "No caller gets mode %q from role %q, since each gets a mode from %s first.",
			role.Mode, role.Name, named("role", overlappingRoles(role, p.Roles[:i])))
	}
}

// overlappingRoles names those of the earlier roles that have a mode, and that come with one of the role's values.
func overlappingRoles(role policy.Role, earlier []policy.Role) []string {
	var names []string
	for _, other := range earlier {
		isShared := func(value string) bool { return other.Claim == role.Claim && slices.Contains(other.AnyOf, value) }
		if other.Mode != "" && (other.Claim == "" || slices.ContainsFunc(role.AnyOf, isShared)) {
			names = append(names, other.Name)
		}
	}
	return names
}

// hiddenRoot is a root that some remote callers do not get.
type hiddenRoot struct {
	*policy.Root
	// outsiders has the grants of those callers. No other such caller has more tools or roots than one of them.
	outsiders []policy.Grant
}

// findHiddenRoots leaves out a root whose roles every caller has.
func (b *build) findHiddenRoots() []hiddenRoot {
	p := b.Policy
	if p.HTTP == nil || b.probe.layout == nil {
		return nil
	}
	var hidden []hiddenRoot
	for i := range p.Roots {
		root := hiddenRoot{Root: &p.Roots[i]}
		if len(root.Roles) == 0 {
			continue
		}
		root.outsiders = sample.OutsiderGrants(p, root.Roles)
		if len(root.outsiders) > 0 {
			hidden = append(hidden, root)
		}
	}
	return hidden
}

// isLiveForAny reports whether the tool is live under one of the grants.
func (b *build) isLiveForAny(tool *policy.Tool, grants []policy.Grant) bool {
	return slices.ContainsFunc(grants, func(g policy.Grant) bool { return b.probe.layout.Reach(tool, g).Refused() == nil })
}

func checkOpenNestedRoots(b *build, outer hiddenRoot) {
	for _, name := range b.Policy.Nested(outer.Root) {
		getsInner := slices.DeleteFunc(slices.Clone(outer.outsiders), func(g policy.Grant) bool { return g.Hides(name) })
		if b.anyToolOrOffer(func(t *liveTool) bool { return t.reaches(name) && b.isLiveForAny(t.Tool, getsInner) }) {
			b.report("root."+name+".roles", "Root %q lies in root %q, and is open to callers from whom that is hidden.", name, outer.Name)
		}
	}
}

func checkUnconfinedTools(b *build, root hiddenRoot) {
	describe := func(g group) wording {
		return wording{message: fmt.Sprintf("%s %s no sandbox, and so can reach %s for a caller who lacks the roles.",
			g.subject(), g.agree("has", "have"), g.roots())}
	}
	for _, t := range b.tools {
		if t.isCommand() && !t.can.Sandboxed && b.isLiveForAny(t.Tool, root.outsiders) {
			b.reportShare(share{tool: t, root: root.Name, cause: "root." + root.Name + ".roles", own: t.execAddress() + ".sandbox", describe: describe})
		}
	}
}

func checkStubsByHiddenRoot(b *build, root hiddenRoot) {
	if b.overlappingRoot(root.Root) == nil {
		// Most roots nest with none, and asking the guard for each tool and caller would be slow.
		return
	}
	describe := func(g group) wording {
		return wording{message: fmt.Sprintf("%s %s for callers who do not get %s, which only a named sandbox can hide inside another root.",
			g.subject(), g.agree("is a stub", "are stubs"), g.roots())}
	}
	isThisRoot := func(place policy.Place) bool { return place.Root.Name == root.Name }
	for _, t := range b.tools {
		losesIt := func(g policy.Grant) bool {
			return t.Refused(g) == nil && slices.ContainsFunc(b.probe.layout.Reach(t.Tool, g).HiddenInside(), isThisRoot)
		}
		if t.isCommand() && !t.can.Staged && slices.ContainsFunc(root.outsiders, losesIt) {
			b.reportShare(share{tool: t, root: root.Name, cause: "root." + root.Name + ".roles", own: t.execAddress(), describe: describe})
		}
	}
}

// checkHiddenRootInGit leaves out the git built-ins, which are stubs where a hidden root lies in one of their own.
func checkHiddenRootInGit(b *build, root hiddenRoot) {
	for i := range b.Policy.Roots {
		outer := &b.Policy.Roots[i]
		if !slices.Contains(b.Policy.Nested(outer), root.Name) || !b.probe.permits(outer.Name, gitHistoryProbe, policy.Read) {
			continue
		}
		getsOuter := slices.DeleteFunc(slices.Clone(root.outsiders), func(g policy.Grant) bool { return g.Hides(outer.Name) })
		readsOuter := func(t *liveTool) bool {
			showsGit := t.showsFiles() && (t.Resource == nil || t.Resource.Matches(gitHistoryProbe))
			return t.reaches(outer.Name) && showsGit && b.isLiveForAny(t.Tool, getsOuter)
		}
		if b.anyToolOrOffer(readsOuter) {
			b.report("root."+root.Name+".roles", "Callers from whom root %q is hidden can read .git in root %q, which holds it.", root.Name, outer.Name)
		}
	}
}

// checkSharedWritePaths reports where a command can copy a hidden root's files to, if a command of the other callers can read there.
func checkSharedWritePaths(b *build, root hiddenRoot) {
	var readable []string
	for _, t := range b.tools {
		if t.can.Sandboxed && b.isLiveForAny(t.Tool, root.outsiders) {
			readable = slices.Concat(readable, t.can.Exec.ReadPaths, t.can.Exec.WritePaths)
		}
	}
	for _, t := range b.tools {
		if !t.can.Sandboxed || !t.reaches(root.Name) {
			continue
		}
		for _, written := range t.can.Exec.WritePaths {
			overlaps := func(other string) bool { return policy.Contains(other, written) || policy.Contains(written, other) }
			if !slices.ContainsFunc(readable, overlaps) {
				continue
			}
			describe := func(g group) wording {
				return wording{message: fmt.Sprintf("%s can copy from %s to %q, which callers without the roles can read.", g.subject(), g.roots(), written)}
			}
			address := b.GrantAddress(t.Tool, "write_paths", written)
			b.reportShare(share{tool: t, root: root.Name, cause: address, variant: written, describe: describe})
		}
	}
}
