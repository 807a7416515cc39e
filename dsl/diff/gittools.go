package diff

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describeGitTool says what a git built-in can do. No pattern on .git/ holds one back, which a reader may not expect.
func describeGitTool(tool *policy.Tool, changesARoot bool) string {
	text := "a git built-in that "
	if tool.Builtin != tool.Name {
		text = "the git built-in " + tool.Builtin + ", which "
	}
	switch {
	case !changesARoot:
		return text + "reads repositories, also where .git/ is denied"
	case tool.Builtin == policy.GitCheckoutBuiltin:
		return text + "can change files, and git's own data although .git/ is protected"
	}
	return text + "can change git's own data, although .git/ is protected"
}

// compareTrustedRepositories reports a root in which the git built-ins may now use a repository that they refused.
// They refuse one whose .git a tool could change, so to deny or protect more, or to write less, can let them in.
func (c *comparison) compareTrustedRepositories() {
	isKeptGitTool := func(tool policy.Tool) bool { return tool.Abilities().Git && c.old.tools[tool.Name] != nil }
	first := slices.IndexFunc(c.now.Tools, isKeptGitTool)
	if first < 0 {
		return
	}
	for i := range c.old.Roots {
		old := &c.old.Roots[i]
		if !isFolder(old) || !c.old.EverWrites(old.Name) {
			continue
		}
		binding := c.old.withEnclosing(old)
		if slices.ContainsFunc(binding, c.guardsEveryGitFolder) {
			continue
		}
		now := c.now.Root(c.newName[old.Name])
		if now == nil || !c.now.EverWrites(now.Name) || slices.ContainsFunc(binding, c.guardsMore) {
			c.wider("tool."+c.now.Tools[first].Name,
				"the git built-ins may now use repositories in %s that they refused because a tool could change their .git", describePlace(old))
		}
	}
}

// withEnclosing returns the root and those around it, whose patterns all bind it.
func (s side) withEnclosing(root *policy.Root) []*policy.Root {
	var roots []*policy.Root
	for i := range s.Roots {
		if encloses(&s.Roots[i], root) {
			roots = append(roots, &s.Roots[i])
		}
	}
	return roots
}

// guardsEveryGitFolder reports whether one of the root's lists is proved to match .git at any depth.
func (c *comparison) guardsEveryGitFolder(root *policy.Root) bool {
	gitFolders := []string{".git"}
	return len(c.prover.lost(gitFolders, root.Protect)) == 0 || len(c.prover.lost(gitFolders, root.Deny)) == 0
}

// guardsMore reports whether an old root may now deny or protect something that it did not.
func (c *comparison) guardsMore(old *policy.Root) bool {
	now := c.now.Root(c.newName[old.Name])
	return now != nil && (len(c.prover.lost(now.Deny, old.Deny)) > 0 || len(c.prover.lost(now.Protect, old.Protect)) > 0)
}
