package diff

import (
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// removeRoot minds that a root also binds the roots inside it, and takes its folder from the one around it.
func (c *comparison) removeRoot(gone *policy.Root) {
	before := len(c.changes)
	var heir *policy.Root
	for i := range c.now.Roots {
		switch other := &c.now.Roots[i]; {
		case encloses(other, gone):
			if heir == nil || encloses(heir, other) {
				heir = other
			}
		case encloses(gone, other):
			c.unbind(gone, other)
		}
	}
	if heir != nil && c.inheritsMore(gone, heir) {
		files := pathsOf(slices.Concat(c.proofs.lost(gone.Deny, nil, ""), c.proofs.lost(gone.Protect, nil, "")))
		c.wider("root."+heir.Name, "root %s is removed, so %s falls under the rules of root %s", gone.Name, location(gone), heir.Name).
			show(lead{root: gone, files: files}, lead{root: gone}, lead{root: gone, files: []string{""}})
	}
	if i := slices.IndexFunc(c.now.Tools, func(t policy.Tool) bool { return t.Sandboxed() }); i >= 0 && inSystem(gone) {
		c.wider("tool."+c.now.Tools[i].Name, "root %s is removed, so commands can read %s as part of the system", gone.Name, location(gone))
	}
	if len(c.changes) == before {
		c.narrower("server", "root %s (%s) is removed", gone.Name, location(gone))
	}
}

func inSystem(root *policy.Root) bool {
	return root.Store == nil && slices.ContainsFunc(policy.SystemPaths(true), func(path string) bool {
		return policy.Contains(path, folder(root)) || policy.Contains(folder(root), path)
	})
}

// unbind reports the patterns of a removed root that a root inside it does not repeat.
func (c *comparison) unbind(gone, inner *policy.Root) {
	inside, _ := filepath.Rel(policy.Fold(folder(gone)), policy.Fold(folder(inner)))
	inside = filepath.ToSlash(inside)
	losses := slices.Concat(c.proofs.lost(gone.Deny, inner.Deny, inside), c.proofs.lost(gone.Protect, inner.Protect, inside))
	if texts := without(append(patternsOf(losses), c.proofs.unguarded(gone.Protect, inner.Protect, inside)...), nil); len(texts) > 0 {
		c.wider("root."+inner.Name, "root %s is no longer bound by %s, since root %s around it is removed", inner.Name, quoteAll(texts), gone.Name).
			show(lead{root: inner, files: pathsOf(losses)})
	}
}

// inheritsMore reports whether tools may do more in a removed root's folder under the root around it.
// Where that is writable they always may: a root cannot be moved or deleted, and a plain folder can.
func (c *comparison) inheritsMore(gone, heir *policy.Root) bool {
	return len(gone.Deny) > 0 || c.writable(heir) || slices.ContainsFunc(c.now.Tools, func(now policy.Tool) bool {
		old := c.old.tools[now.Name]
		return old != nil && slices.Contains(now.Roots, heir.Name) && !slices.Contains(old.Roots, gone.Name)
	})
}

func (c *comparison) writable(root *policy.Root) bool {
	return slices.ContainsFunc(c.now.Modes, func(m policy.Mode) bool { return slices.Contains(m.Write, root.Name) })
}

// compareReach compares a tool's roots. A root that is new or gone has been reported for all tools at once.
func (c *comparison) compareReach(old, now *policy.Tool) {
	at, kept := "tool."+now.Name+".roots", c.kept(old.Roots)
	if len(kept) == len(old.Roots) && slices.Equal(kept, now.Roots) {
		return
	}
	for _, name := range without(now.Roots, kept) {
		if c.was[name] != "" {
			c.wider(at, "tool %s now reaches root %s", now.Name, name).show(lead{tool: now, root: c.now.Root(name)})
		}
	}
	for _, name := range without(kept, now.Roots) {
		c.narrower(at, "tool %s no longer reaches root %s", now.Name, name)
	}
	paths := slices.DeleteFunc(sample.Slots(now), func(s sample.Slot) bool { return s.Param.Type != policy.TypePath })
	if len(paths) == 0 || len(old.Roots) == 0 || len(now.Roots) == 0 {
		return
	}
	for _, name := range old.Roots {
		if root := c.old.Root(name); root.Mount != "" && !slices.Contains(now.Roots, c.became[name]) && c.onDisk(now, root.Mount) {
			c.wider(at, "for tool %s, %q is now a real path and not the mount of root %s", now.Name, root.Mount, name).show(lead{tool: now, root: root})
		}
	}
	if c.became[old.Roots[0]] != now.Roots[0] {
		c.moveBase(old, now, paths)
	}
}

func (c *comparison) onDisk(t *policy.Tool, mount string) bool {
	return slices.ContainsFunc(t.Roots, func(name string) bool {
		root := c.now.Root(name)
		return root.Mount == "" && (policy.Contains(folder(root), mount) || policy.Contains(mount, folder(root)))
	})
}

// moveBase reports a new first root, in which every relative path now means another file.
func (c *comparison) moveBase(old, now *policy.Tool, paths []sample.Slot) {
	from, to := c.old.Root(old.Roots[0]), c.now.Root(now.Roots[0])
	at, whose := "tool."+now.Name+".roots", " of tool "+now.Name
	if !c.now.states("tool."+now.Name, "roots") && !c.old.states("tool."+now.Name, "roots") {
		at, whose = "root."+to.Name, ""
	}
	losses := c.proofs.lost(from.Deny, to.Deny, "")
	harmless := from.Mount == "" && to.Mount == "" && !nests(c.old, from) && !nests(c.now, to)
	for _, slot := range paths {
		// Where the spelling is constrained, the model could not have named the other file.
		p := slot.Param
		harmless = harmless && len(p.Enum) == 0 && p.Pattern == "" && p.NotPattern == "" && p.MaxLength == 0
		if slot.Access != policy.Read && c.writable(to) {
			losses = slices.Concat(losses, c.proofs.lost(from.Protect, to.Protect, ""))
			harmless = harmless && c.writesNoMore(old, now, from, to)
		}
	}
	kind := Wider
	if harmless && len(losses) == 0 {
		kind = Wording
	}
	c.add(kind, at, "relative paths%s now start in %s, not %s", whose, location(to), location(from)).
		show(lead{tool: now, root: to, files: pathsOf(losses)}, lead{tool: now, root: to})
}

func (c *comparison) writesNoMore(old, now *policy.Tool, from, to *policy.Root) bool {
	for _, mode := range c.now.Modes {
		was := c.old.Mode(mode.Name)
		if was != nil && now.Writes(policy.Grant{Mode: &mode}, to.Name) && !old.Writes(policy.Grant{Mode: was}, from.Name) {
			return false
		}
	}
	return (from.MaxFileSize == 0 || to.MaxFileSize != 0 && to.MaxFileSize <= from.MaxFileSize) &&
		(!from.RejectSecrets || to.RejectSecrets) && len(c.proofs.unguarded(from.Protect, to.Protect, "")) == 0
}

func nests(s side, root *policy.Root) bool {
	return slices.ContainsFunc(s.Roots, func(other policy.Root) bool {
		return other.Name != root.Name && (encloses(&other, root) || encloses(root, &other))
	})
}
