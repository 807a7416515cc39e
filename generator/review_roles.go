package generator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// servesByRole reports whether the build has callers whom roles bind.
func (b *buildReview) servesByRole() bool { return b.policy.HTTP != nil && len(b.policy.Roles) > 0 }

// roleFacts keeps the policy's order, which decides a caller's mode.
func (b *buildReview) roleFacts() factList {
	var roles factList
	isFirstMode := true
	for _, role := range b.policy.Roles {
		var facts factList
		facts.add("Who has it", describeMembers(role))
		switch {
		case role.Mode == "":
			facts.add("Mode", "none")
		case isFirstMode:
			facts.addCode("Mode", role.Mode)
			isFirstMode = false
		default:
			facts.add("Mode", markdown.Code(role.Mode)+", unless a role above gives the caller one")
		}
		facts.add("Opens the roots", codeSpans(b.rootsOpenedBy(role.Name)))
		facts.addList("Opens the tools", "", codeFacts(b.toolsOpenedBy(role.Name)))
		facts.addList("Opens the resources", "", codeFacts(b.resourcesOpenedBy(role.Name)))
		facts.addList("Opens the prompts", "", codeFacts(b.promptsOpenedBy(role.Name)))
		roles.addList("Role "+markdown.Code(role.Name), "", facts)
	}
	return roles
}

func describeMembers(role policy.Role) string {
	switch {
	case role.Claim == "":
		return "**every caller** with a valid token"
	case len(role.AnyOf) == 1:
		return "a caller whose claim " + markdown.Code(role.Claim) + " has " + codeSpans(role.AnyOf)
	}
	return "a caller whose claim " + markdown.Code(role.Claim) + " has one of " + codeSpans(role.AnyOf)
}

func (b *buildReview) rootsOpenedBy(role string) []string {
	var names []string
	for _, root := range b.policy.Roots {
		if slices.Contains(root.Roles, role) {
			names = append(names, root.Name)
		}
	}
	return names
}

func (b *buildReview) toolsOpenedBy(role string) []string {
	var names []string
	for _, tool := range b.policy.Tools {
		if slices.Contains(tool.Roles, role) {
			names = append(names, tool.Name)
		}
	}
	return names
}

func (b *buildReview) resourcesOpenedBy(role string) []string {
	var names []string
	for _, resource := range b.policy.Resources {
		if slices.Contains(resource.Roles, role) {
			names = append(names, resource.Name)
		}
	}
	return names
}

func (b *buildReview) promptsOpenedBy(role string) []string {
	var names []string
	for _, prompt := range b.policy.Prompts {
		if slices.Contains(prompt.Roles, role) {
			names = append(names, prompt.Name)
		}
	}
	return names
}

// alternatives returns the names as code spans, of which one is enough.
func alternatives(names []string) string {
	spans := make([]string, len(names))
	for i, name := range names {
		spans[i] = markdown.Code(name)
	}
	return strings.Join(spans, " or ")
}

// hiddenRoot is a root that has roles, in a build in which they bind.
type hiddenRoot struct {
	name string
	// outsiders has the grants of the callers who lack its roles. No other such caller has more than one of them.
	outsiders []policy.Grant
}

func (b *buildReview) findHiddenRoots() []hiddenRoot {
	var hiddenRoots []hiddenRoot
	for _, root := range b.policy.Roots {
		if len(root.Roles) == 0 || !b.servesByRole() {
			continue
		}
		hiddenRoots = append(hiddenRoots, hiddenRoot{name: root.Name, outsiders: sample.OutsiderGrants(b.policy, root.Roles)})
	}
	return hiddenRoots
}

// rootRoleFacts says which remote callers get the root. around names the roots that it lies in.
func (b *buildReview) rootRoleFacts(root *policy.Root, around []string) factList {
	var hiddenAround []string
	for _, outer := range b.hiddenRoots {
		getsRoot := func(g policy.Grant) bool { return !g.Hides(root.Name) }
		if slices.Contains(around, outer.name) && slices.ContainsFunc(outer.outsiders, getsRoot) {
			hiddenAround = append(hiddenAround, outer.name)
		}
	}
	var facts factList
	facts.add("Over HTTP, hidden from a caller without the [role](#roles)", alternatives(root.Roles))
	facts.add("**Open to callers from whom a root around it is hidden**", codeSpans(hiddenAround))
	return facts
}

// toolRoleFacts says which remote callers the tool refuses: for its own roles, or for those of roots.
func (b *buildReview) toolRoleFacts(tool *policy.Tool) factList {
	var all, needed []string
	for _, root := range b.hiddenRoots {
		all = append(all, root.name)
		if b.isRefusedWithout(tool, []string{root.name}) {
			needed = append(needed, root.name)
		}
	}
	var facts factList
	facts.add("Over HTTP, refused to a caller without the [role](#roles)", alternatives(tool.Roles))
	var lacking string
	if len(needed) == 0 && len(all) > 1 && b.isRefusedWithout(tool, all) {
		lacking = "every root that has roles"
	}
	facts.add("Over HTTP, can be refused to a caller who lacks the root", cmp.Or(alternatives(needed), lacking))
	return facts
}

// isRefusedWithout reports whether hiding the roots makes a stub of the tool, in a mode in which it is live.
func (b *buildReview) isRefusedWithout(tool *policy.Tool, hidden []string) bool {
	caller := &policy.Membership{Roles: tool.Roles, HiddenRoots: hidden}
	for i, access := range b.access[tool.Name].modes {
		grant := policy.Grant{Mode: &b.policy.Modes[i], AllowExec: true, Caller: caller}
		if access.live && b.layout.Reach(tool, grant).Refused() != nil {
			return true
		}
	}
	return false
}

// unconfinedFacts has a line for each tool that no sandbox keeps out of a root that is hidden from its caller.
func (b *buildReview) unconfinedFacts() factList {
	var facts factList
	for i := range b.policy.Tools {
		tool := &b.policy.Tools[i]
		if !tool.Abilities().Unconfined() {
			continue
		}
		isLive := func(g policy.Grant) bool { return b.layout.Reach(tool, g).Refused() == nil }
		var reached []string
		for _, root := range b.hiddenRoots {
			if slices.ContainsFunc(root.outsiders, isLive) {
				reached = append(reached, root.name)
			}
		}
		facts.add(markdown.Code(tool.Name), codeSpans(reached))
	}
	return facts
}
