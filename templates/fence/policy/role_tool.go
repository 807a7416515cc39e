package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Under returns the tool without the roots that the grant hides. It returns t itself if it has none of those.
// Ask [Tool.Refused] of t, since the result does not show what was taken away.
func (t *Tool) Under(g Grant) *Tool {
	if !slices.ContainsFunc(t.Roots, g.Hides) {
		return t
	}
	narrowed := *t
	narrowed.Roots = slices.DeleteFunc(slices.Clone(t.Roots), g.Hides)
	return &narrowed
}

// refusedByRoles refuses a tool that the mode allows, if it is for other roles or cannot work without a hidden root.
func (t *Tool) refusedByRoles(can Abilities, g Grant) *Refusal {
	if !g.Admits(t.Roles) {
		cause := fmt.Sprintf("%s is only for users with the role %s", t.Name, strings.Join(t.Roles, " or "))
		return t.refuseRole(t.Address()+".roles", cause)
	}
	firstHidden := slices.IndexFunc(t.Roots, g.Hides)
	if firstHidden >= 0 && !t.worksWithoutHiddenRoots(can, g) {
		return t.refuseHiddenRoot(t.Roots[firstHidden])
	}
	return nil
}

func (t *Tool) worksWithoutHiddenRoots(can Abilities, g Grant) bool {
	if can.Exec != nil && (g.Hides(can.Exec.Dir) || slices.ContainsFunc(can.Exec.Writes, g.Hides)) {
		return false
	}
	narrowed := t.Under(g)
	needsRoot := can.BuiltIn || slices.ContainsFunc(t.Params, Param.HoldsPath)
	if needsRoot && len(narrowed.Roots) == 0 {
		return false
	}
	return narrowed.hasNeededWrites(can, g)
}

// refuseHiddenRoot names the root only in the rule, which the model does not see.
func (t *Tool) refuseHiddenRoot(root string) *Refusal {
	return t.refuseRole("root."+root+".roles", t.Name+" would use a folder that is not for the user's roles")
}

func (t *Tool) refuseRole(rule, cause string) *Refusal {
	next := t.Refusal
	if next == "" {
		next = "Do not retry or look for another way: tell the user, who can ask for access."
	}
	return &Refusal{Reason: ReasonScope, Cause: cause, Next: next, Rule: rule}
}

// RefusedScopes refuses a remote caller whose token lacks one of the tool's scopes.
func (t *Tool) RefusedScopes(granted []string) *Refusal {
	lacks := func(scope string) bool { return !slices.Contains(granted, scope) }
	if !slices.ContainsFunc(t.Scopes, lacks) {
		return nil
	}
	return &Refusal{
		Reason: ReasonScope,
		Cause:  fmt.Sprintf("%s needs a token with the scopes %s", t.Name, strings.Join(t.Scopes, ", ")),
		Next:   "Ask the user to sign in again and grant them.",
		Rule:   t.Address() + ".scopes",
	}
}

// HiddenInside returns the places of hidden roots that lie inside a place in reach.
func (r *Reach) HiddenInside() []Place {
	var hidden []Place
	for _, place := range r.layout.places {
		if r.grant.Hides(place.Root.Name) && slices.ContainsFunc(place.top.enclosing, r.has) {
			hidden = append(hidden, place.Place)
		}
	}
	return hidden
}

// RefusedInBasicSandbox refuses a program that has a hidden root inside one of its own. The basic
// sandbox shows every name below a folder, and gives the whole of a folder that it lets a program write.
func (r *Reach) RefusedInBasicSandbox() *Refusal {
	hidden := r.HiddenInside()
	if len(hidden) == 0 {
		return nil
	}
	return r.tool.refuseHiddenRoot(hidden[0].Root.Name)
}
