package policy

import (
	"fmt"
	"slices"
)

// Reach is the part of a layout that one tool may use under one grant.
type Reach struct {
	layout *Layout
	tool   *Tool
	can    Abilities
	grant  Grant
	// places are those of the tool's roots that exist, in the tool's order.
	places []*compiledPlace
}

// Reach returns what the tool may use under the grant.
func (l *Layout) Reach(t *Tool, g Grant) *Reach {
	reach := &Reach{layout: l, tool: t, can: t.Abilities(), grant: g}
	for _, name := range t.Under(g).Roots {
		for _, place := range l.byRoot[name] {
			if !place.Missing {
				reach.places = append(reach.places, place)
			}
		}
	}
	return reach
}

// Roots returns the top of each place in reach, in the tool's order.
func (r *Reach) Roots() []Path {
	roots := make([]Path, len(r.places))
	for i, place := range r.places {
		roots[i] = Path{reach: r, sent: place.Name(), resolved: place.top, asSent: place.top, isFolder: true}
	}
	return roots
}

// InStore reports whether the tool's root is in a database, and so holds no links.
func (r *Reach) InStore() bool {
	return len(r.places) > 0 && r.places[0].Root.StoreKind() != StoreFolder
}

func (r *Reach) has(place *compiledPlace) bool { return slices.Contains(r.places, place) }

func (r *Reach) writes(place *compiledPlace) bool {
	return r.has(place) && r.tool.Writes(r.grant, place.Root.Name)
}

// wasMissing reports whether the place would be in reach, had its folder been there at start-up.
func (r *Reach) wasMissing(place *compiledPlace) bool {
	return place.Missing && slices.Contains(r.tool.Roots, place.Root.Name) && !r.grant.Hides(place.Root.Name)
}

// writable returns a copy of the reach that has only the places that the tool may change.
func (r *Reach) writable() *Reach {
	narrowed := *r
	narrowed.places = slices.DeleteFunc(slices.Clone(r.places), func(place *compiledPlace) bool { return !r.writes(place) })
	return &narrowed
}

// These complete a sentence that starts with the path.
const (
	problemOutside   = "is outside the allowed folders"
	problemDenied    = "is denied by the policy"
	problemProtected = "is protected: it can be read, but not created, changed, moved or deleted"
	problemRoot      = "is a root or holds one, so it cannot be moved, replaced or deleted"
	problemMissing   = "is in a folder that was missing when the server started, and is not served until it is restarted"
)

// checkEnter refuses a node that no call may use or pass through. nil is outside every root.
func (r *Reach) checkEnter(sent string, n *node) *Refusal {
	switch {
	case n == nil:
		return r.refuse(sent, problemOutside, nil)
	case r.wasMissing(n.owner):
		return r.refuse(sent, problemMissing, nil)
	case r.grant.Hides(n.owner.Root.Name):
		return r.refuse(sent, problemOutside, &match{rule: "root." + n.owner.Root.Name + ".roles"})
	case !r.has(n.owner):
		return r.refuse(sent, problemOutside, nil)
	case n.denied.asFolder != nil:
		return r.refuse(sent, problemDenied, n.denied.asFolder)
	case n.depth() > MaxDepth:
		return r.refuse(sent, fmt.Sprintf("is more than %d folders deep", MaxDepth), nil)
	}
	return nil
}

// checkAccess refuses an access to the node at which a path ends.
func (r *Reach) checkAccess(sent string, n *node, isFolder bool, access Access) *Refusal {
	if refusal := r.checkEnter(sent, n); refusal != nil {
		return refusal
	}
	if by := n.denied.forEntry(isFolder); by != nil {
		return r.refuse(sent, problemDenied, by)
	}
	if access.onlyReads() {
		return nil
	}
	if !r.writes(n.owner) {
		return r.refuseReadOnly(sent, n.owner)
	}
	if by := n.protected.forEntry(isFolder); by != nil {
		return r.refuse(sent, problemProtected, by)
	}
	isOrHoldsRoot := n.relative == "" || len(n.nested) > 0
	if access == Relink && isOrHoldsRoot {
		return r.refuse(sent, problemRoot, &match{rule: "root." + n.owner.Root.Name})
	}
	return nil
}

// refuseReadOnly refuses a change in a place that the mode, or else the command's own writes, leave out.
func (r *Reach) refuseReadOnly(sent string, place *compiledPlace) *Refusal {
	if r.grant.Writes(place.Root.Name) {
		by := &match{rule: r.tool.Address() + ".exec.writes"}
		return r.writable().refuse(sent, "is in a folder that "+r.tool.Name+" only reads", by)
	}
	return &Refusal{
		Reason: ReasonMode,
		Cause:  fmt.Sprintf("%s is read-only in %s mode", quote(sent), r.grant.Mode.Name),
		Next:   r.tool.Instead(r.grant),
		Rule:   "mode." + r.grant.Mode.Name + ".write",
	}
}

// refuse names the path as it was sent and lists the roots, so that it tells nothing about
// where a link leads or whether a file exists. If by is nil, the rule is the tool's list of roots.
func (r *Reach) refuse(sent, problem string, by *match) *Refusal {
	names := make([]string, len(r.places))
	for i, place := range r.places {
		names[i] = place.Name()
	}
	next := "Use another path inside " + quoteAll(names) + ", or ask the user."
	if len(names) == 0 {
		next = "This tool has no folder to work in: tell the user."
	}
	if by == nil {
		by = &match{rule: r.tool.Address() + ".roots"}
	}
	return &Refusal{Reason: ReasonPath, Cause: quote(sent) + " " + problem, Next: next, Rule: by.rule, Pattern: by.pattern}
}
