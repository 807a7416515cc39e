package diff

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compareToolchains compares two commands that both run in a sandbox. The tool is that of the new policy.
func (c *comparison) compareToolchains(tool *policy.Tool, old, now *policy.Exec) {
	at, subject := c.findSetting(tool, "toolchains")
	c.compareRights(at, subject, old.Toolchains, now.Toolchains,
		"can now read the installation and the user's packages, and write a lasting cache, of", "no longer has the toolchain")
	if overlap(old.Toolchains, now.Toolchains) && old.Sandbox.Name != now.Sandbox.Name {
		c.compareCaches(c.old.tools[tool.Name], tool)
	}
}

// compareCaches takes a command whose sandbox has another name, and so other caches. What one command leaves in
// a cache, the next can read and may run. So to share one passes code and data between commands of different rights.
func (c *comparison) compareCaches(old, now *policy.Tool) {
	at := "tool." + now.Name + ".exec.sandbox"
	var joined, left []string
	for i := range c.old.Tools {
		other := &c.old.Tools[i]
		if other.Name == now.Name {
			continue
		}
		otherNow := c.now.tools[other.Name]
		sharedBefore := shareACache(old, other)
		// A cache outlasts the policy, so it also holds what the other command wrote before this change.
		sharesNow := shareACache(now, other) || otherNow != nil && shareACache(now, otherNow)
		switch {
		case sharesNow && !sharedBefore:
			joined = append(joined, other.Name)
		case sharedBefore && !sharesNow && otherNow != nil:
			left = append(left, other.Name)
		}
	}
	sandbox := now.Abilities().Exec.Sandbox.Name
	if len(joined) > 0 {
		c.wider(at, "tool %s now uses the caches of sandbox %s, which can hold code and data from %s", now.Name, sandbox, commaList(joined))
	}
	if len(left) > 0 {
		c.narrower(at, "tool %s no longer shares its caches with %s", now.Name, commaList(left))
	}
	if len(joined) == 0 && len(left) == 0 {
		c.wording("sandbox."+sandbox, "sandbox %s does not take over the caches of sandbox %s", sandbox, old.Abilities().Exec.Sandbox.Name)
	}
}

// shareACache reports whether two tools are commands that can use the same cache. There is one for each sandbox, toolchain and mode.
func shareACache(a, b *policy.Tool) bool {
	first := a.Abilities()
	second := b.Abilities()
	if !first.Staged || !second.Staged || first.Exec.Sandbox.Name != second.Exec.Sandbox.Name {
		return false
	}
	// A mode that writes no root also reads the Go modules that other modes have fetched.
	bothHaveGo := slices.Contains(first.Exec.Toolchains, policy.ToolchainGo) && slices.Contains(second.Exec.Toolchains, policy.ToolchainGo)
	return bothHaveGo || overlap(first.Exec.Toolchains, second.Exec.Toolchains) && overlap(a.Modes, b.Modes)
}
