package policy

import (
	"fmt"
	"slices"
)

// Reach is the part of a layout that one tool may use under one grant.
type Reach struct {
	layout *Layout
	tool   *Tool
	grant  Grant
	areas  []*area
}

// Reach returns what the tool may use under the grant.
func (l *Layout) Reach(t *Tool, g Grant) *Reach {
	r := &Reach{layout: l, tool: t, grant: g}
	for _, name := range t.Roots {
		for _, a := range l.areas {
			if a.Root.Name == name && !a.Missing {
				r.areas = append(r.areas, a)
			}
		}
	}
	return r
}

// Roots returns the top of each place in reach, in the tool's order.
func (r *Reach) Roots() []Path {
	roots := make([]Path, len(r.areas))
	for i, a := range r.areas {
		roots[i] = Path{reach: r, shown: a.Name(), at: a.top, named: a.top, isFolder: true}
	}
	return roots
}

// InStore reports whether the tool's root is in a database, and so holds no links.
func (r *Reach) InStore() bool { return len(r.areas) > 0 && r.areas[0].Root.Store != nil }

func (r *Reach) has(a *area) bool { return slices.Contains(r.areas, a) }

func (r *Reach) writes(a *area) bool { return r.has(a) && r.tool.Writes(r.grant, a.Root.Name) }

func (r *Reach) writable() *Reach {
	narrowed := *r
	narrowed.areas = slices.DeleteFunc(slices.Clone(r.areas), func(a *area) bool { return !r.writes(a) })
	return &narrowed
}

// refuse names the path as it was sent and lists the roots, so that it tells
// nothing about where a link leads or whether a file exists.
func (r *Reach) refuse(sent, problem string, by *match) *Refusal {
	names := make([]string, len(r.areas))
	for i, a := range r.areas {
		names[i] = a.Name()
	}
	next := "Use another path inside " + quoteAll(names) + ", or ask the user."
	if len(names) == 0 {
		next = "This tool has no folder to work in: tell the user."
	}
	if by == nil {
		by = &match{rule: "tool." + r.tool.Name + ".roots"}
	}
	return &Refusal{Reason: ReasonPath, Cause: quote(sent) + " " + problem, Next: next, Rule: by.rule, Pattern: by.pattern}
}

// misses reports whether the area would be in reach, had its folder been there at start-up.
func (r *Reach) misses(a *area) bool { return a.Missing && slices.Contains(r.tool.Roots, a.Root.Name) }

const (
	isDenied   = "is denied by the policy"
	wasMissing = "is in a folder that was missing when the server started, and is not served until it is restarted"
)

// enter refuses a spot that no call may so much as pass through.
func (r *Reach) enter(sent string, s *spot) *Refusal {
	switch {
	case s != nil && r.misses(s.owner):
		return r.refuse(sent, wasMissing, nil)
	case s == nil || !r.has(s.owner):
		return r.refuse(sent, "is outside the allowed folders", nil)
	case s.denied.asFolder != nil:
		return r.refuse(sent, isDenied, s.denied.asFolder)
	case s.depth() > MaxDepth:
		return r.refuse(sent, fmt.Sprintf("is more than %d folders deep", MaxDepth), nil)
	}
	return nil
}

func (r *Reach) permit(sent string, s *spot, isFolder bool, access Access) *Refusal {
	if refusal := r.enter(sent, s); refusal != nil {
		return refusal
	}
	switch {
	case s.denied.of(isFolder) != nil:
		return r.refuse(sent, isDenied, s.denied.of(isFolder))
	case access == Read:
		return nil
	case !r.writes(s.owner) && r.grant.Writes(s.owner.Root.Name):
		return r.writable().refuse(sent, "is in a folder that "+r.tool.Name+" only reads", &match{rule: "tool." + r.tool.Name + ".exec.writes"})
	case !r.writes(s.owner):
		return &Refusal{
			Reason: ReasonMode,
			Cause:  fmt.Sprintf("%s is read-only in %s mode", quote(sent), r.grant.Mode.Name),
			Next:   r.tool.Instead(r.grant),
			Rule:   "mode." + r.grant.Mode.Name + ".write",
		}
	case s.protected.of(isFolder) != nil:
		return r.refuse(sent, "is protected: it can be read, but not created, changed, moved or deleted", s.protected.of(isFolder))
	case access == Relink && (s.relative == "" || len(s.below) > 0):
		return r.refuse(sent, "is a root or holds one, so it cannot be moved, replaced or deleted",
			&match{rule: "root." + s.owner.Root.Name})
	}
	return nil
}
