package diff

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compareToolchains compares two commands that both run in a sandbox. The tool is that of the new policy.
func (c *comparison) compareToolchains(tool *policy.Tool, old, now *policy.Exec) {
	at, subject := c.findSetting(tool, "toolchains")
	c.compareRights(at, subject, old.Toolchains, now.Toolchains,
		"can now read the installation and the user's packages, and write a lasting cache, of", "no longer has the toolchain")
	if old.FindsProgramFromDir() && !now.FindsProgramFromDir() && old.DirParam == "" && isRelativeProgram(now.Program) {
		at, subject = c.findOwner(tool)
		c.wider(at+".exec.argv", "%s now looks for %q where the server starts, and not only in its dir", subject, now.Program)
	}
	if bothHaveACache(old, now) && old.Sandbox.Name != now.Sandbox.Name {
		c.compareCaches(c.old.tools[tool.Name], tool)
	}
}

func isRelativeProgram(program string) bool {
	return strings.Contains(program, "/") && !strings.HasPrefix(program, "/") && !strings.HasPrefix(program, "~/")
}

func bothHaveACache(a, b *policy.Exec) bool { return len(a.Toolchains) > 0 && len(b.Toolchains) > 0 }

// compareCaches takes a command whose sandbox has another name, and so other caches. What one command leaves in
// a cache, the next can read and may run. So to share one passes code and data between commands of different rights.
func (c *comparison) compareCaches(old, now *policy.Tool) {
	at, subject := c.findOwner(now)
	at += ".exec.sandbox"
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
		c.wider(at, "%s now uses the caches of sandbox %s, which can hold code and data from %s", subject, sandbox, shortList(joined))
	}
	if len(left) > 0 {
		c.narrower(at, "%s no longer shares its caches with %s", subject, shortList(left))
	}
	if len(joined) == 0 && len(left) == 0 {
		c.wording("sandbox."+sandbox, "sandbox %s does not take over the caches of sandbox %s", sandbox, old.Abilities().Exec.Sandbox.Name)
	}
}

// shareACache reports whether two tools are commands that can use the same cache. There is one for each sandbox and mode,
// and all toolchains are in it.
func shareACache(a, b *policy.Tool) bool {
	first := a.Abilities()
	second := b.Abilities()
	if !first.Staged || !second.Staged || first.Exec.Sandbox.Name != second.Exec.Sandbox.Name {
		return false
	}
	// A mode that writes no root also reads the Go modules that other modes have fetched.
	bothHaveGo := slices.Contains(first.Exec.Toolchains, policy.ToolchainGo) && slices.Contains(second.Exec.Toolchains, policy.ToolchainGo)
	return bothHaveGo || bothHaveACache(first.Exec, second.Exec) && overlap(a.Modes, b.Modes)
}
