package diff

import (
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// removeRoot records a root that is gone. That can be wider in three ways: its patterns no
// longer bind the roots inside it, its folder falls to the root around it and to that root's callers,
// and commands may read its folder as part of the system.
func (c *comparison) removeRoot(removed *policy.Root) {
	changesBefore := len(c.changes)
	// outer is the innermost of the roots around it.
	var outer *policy.Root
	for i := range c.now.Roots {
		other := &c.now.Roots[i]
		switch {
		case encloses(other, removed):
			if outer == nil || encloses(outer, other) {
				outer = other
			}
		case encloses(removed, other):
			c.removeOuterPatterns(removed, other)
		}
	}
	if outer != nil && c.outerRootAllowsMore(removed, outer) {
		guarded := pathsOf(slices.Concat(c.prover.lost(removed.Deny, nil), c.prover.lost(removed.Protect, nil)))
		c.wider("root."+outer.Name, "root %s is removed, so %s falls under the rules of root %s", removed.Name, describePlace(removed), outer.Name).
			withExample(hint{root: removed, files: guarded}, hint{root: removed}, hint{root: removed, files: []string{""}})
	}
	if outer != nil {
		gaining := c.movers(c.now.audience(outer.Roles), c.old.audience(removed.Roles))
		if who := gaining.first(); who != nil {
			c.wider("root."+outer.Name, "root %s is removed, so %s is open through root %s to callers such as %s",
				removed.Name, describePlace(removed), outer.Name, who.claims).withExample(hint{callers: &gaining, root: removed})
		}
	}
	c.removeHiddenRoot(removed)
	if command := c.now.firstSandboxedTool(); command != nil && overlapsSystem(removed) {
		c.wider("tool."+command.Name, "root %s is removed, so commands can read %s as part of the system", removed.Name, describePlace(removed))
	}
	if len(c.changes) == changesBefore {
		c.narrower("server", "root %s (%s) is removed", removed.Name, describePlace(removed))
	}
}

// removeOuterPatterns reports the patterns of a removed root that a root inside it does not repeat.
func (c *comparison) removeOuterPatterns(removed, inner *policy.Root) {
	folder, _ := filepath.Rel(policy.Fold(dirOf(removed)), policy.Fold(dirOf(inner))) // Both paths are absolute.
	folder = filepath.ToSlash(folder)
	losses := slices.Concat(
		c.prover.lostIn(folder, removed.Deny, inner.Deny),
		c.prover.lostIn(folder, removed.Protect, inner.Protect),
	)
	outerPatterns := slices.Concat(removed.Deny, removed.Protect)
	shown := patternsOf(slices.DeleteFunc(slices.Clone(losses), func(l loss) bool { return l.path == "" }))
	if len(shown) > 0 {
		c.wider("root."+inner.Name, "root %s is no longer bound by %s, since root %s around it is removed",
			inner.Name, namePatterns(shown, outerPatterns), removed.Name).withExample(hint{root: inner, files: pathsOf(losses)})
	}
	// No path shows these: the proof did not finish, or only a link on the way to one is no longer guarded.
	others := without(slices.Concat(patternsOf(losses), c.prover.lostParents(folder, removed.Protect, inner.Protect)), shown)
	if len(others) > 0 {
		c.wider("root."+inner.Name, "root %s cannot be shown to still be bound by %s, since root %s around it is removed",
			inner.Name, namePatterns(others, outerPatterns), removed.Name)
	}
}

// outerRootAllowsMore reports whether tools may do more in a removed root's folder under the root around it.
func (c *comparison) outerRootAllowsMore(removed, outer *policy.Root) bool {
	if len(removed.Deny) > 0 {
		return true
	}
	if c.now.EverWrites(outer.Name) {
		// A root cannot be moved or deleted, and a plain folder can.
		return true
	}
	// The removed root may have kept out a tool or a resource that reaches the outer one.
	return slices.ContainsFunc(c.now.callable, func(now *policy.Tool) bool {
		old := c.old.tools[now.Name]
		return old != nil && slices.Contains(now.Roots, outer.Name) && !slices.Contains(old.Roots, removed.Name)
	})
}

func (s side) firstSandboxedTool() *policy.Tool {
	for i := range s.Tools {
		if s.Tools[i].Abilities().Sandboxed {
			return &s.Tools[i]
		}
	}
	return nil
}

// overlapsSystem reports whether the root lies in, or holds, a folder that the sandbox lets every command read.
func overlapsSystem(root *policy.Root) bool {
	if !isFolder(root) {
		return false
	}
	return slices.ContainsFunc(policy.SystemPaths(true), func(path string) bool { return eitherContains(path, dirOf(root)) })
}

// isNested reports whether the root lies in another, or holds one.
func (s side) isNested(root *policy.Root) bool {
	return slices.ContainsFunc(s.Roots, func(other policy.Root) bool {
		return other.Name != root.Name && (encloses(&other, root) || encloses(root, &other))
	})
}

func encloses(outer, inner *policy.Root) bool {
	return isFolder(outer) && isFolder(inner) && policy.Contains(dirOf(outer), dirOf(inner))
}

func eitherContains(a, b string) bool { return policy.Contains(a, b) || policy.Contains(b, a) }
