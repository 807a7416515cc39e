package lint

// Three rules find what a command escapes when it writes a root outside a named sandbox:
// the root's patterns, its history and its size limit. They share their cause and their fix.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// unstagedShare returns the command's part in a finding about a root that it writes unstaged.
// The cause is its sandbox's fallback if it has one, and otherwise rootAddress.
func unstagedShare(t *liveTool, root, rootAddress string, consequence func(group) string) share {
	s := share{tool: t, root: root, cause: rootAddress, own: t.execAddress() + ".writes"}
	if t.can.Staged {
		s.cause = "sandbox." + t.can.Exec.Sandbox.Name + ".fallback"
	}
	s.describe = func(g group) wording {
		message := fmt.Sprintf("%s %s %s%s, so %s.",
			g.subject(), g.agree("is a command that writes", "are commands that write"), g.roots(), t.whenUnstaged(), consequence(g))
		return wording{message: message, fix: adviseOnUnstaged(g)}
	}
	return s
}

// adviseOnUnstaged keeps git commands out of a named sandbox, where they could not change a protected .git.
func adviseOnUnstaged(g group) string {
	needsGitData := func(s share) bool { return !hasGitBuiltin(s) && s.tool.changesGitData() }
	advice := adviseGitBuiltins(g)
	if ordinary := g.where(func(s share) bool { return !hasGitBuiltin(s) && !needsGitData(s) }); len(ordinary) > 0 {
		advice = sentences(advice, adviseStaging(ordinary))
	}
	if irreplaceable := g.where(needsGitData); len(irreplaceable) > 0 {
		advice = sentences(advice, fmt.Sprintf("No git built-in does the work of %s, and in a named sandbox git cannot change a protected .git. So remove %s, or accept the finding.",
			irreplaceable.tools(), irreplaceable.agree("it", "them")))
	}
	return advice
}

func adviseStaging(g group) string {
	if can := g[0].tool.can; can.Staged {
		return fmt.Sprintf(`Remove fallback = "basic" from sandbox %q.`, can.Exec.Sandbox.Name)
	}
	b := g[0].build
	// A sandbox with the network, write_paths or a secret would grant these commands more than they have.
	isPlain := func(t *liveTool) bool {
		return t.can.AlwaysStaged && !t.can.Network && len(t.can.Exec.WritePaths) == 0 && len(t.can.Exec.SecretEnv) == 0
	}
	if i := slices.IndexFunc(b.tools, isPlain); i >= 0 {
		return fmt.Sprintf("Set sandbox = sandbox.%s in the exec block of %s.", b.tools[i].can.Exec.Sandbox.Name, g.tools())
	}
	name := b.review.freeLabel("sandbox", "dev")
	return fmt.Sprintf("Declare sandbox %q {}, and set sandbox = sandbox.%s in the exec block of %s.", name, name, g.tools())
}

// freeLabel returns a label that no block of the type has: the wanted one, or that with a number.
func (r *review) freeLabel(blockType, wanted string) string {
	label := wanted
	isTaken := func(block *hclsyntax.Block) bool { return strings.EqualFold(block.Labels[0], label) }
	for n := 2; slices.ContainsFunc(r.blocksOfType(blockType), isTaken); n++ {
		label = wanted + strconv.Itoa(n)
	}
	return label
}

func checkUnboundCommand(b *build, t *liveTool) {
	for _, name := range t.Roots {
		if !t.isGrantedWrite(name) || !b.hasPatterns(b.Policy.Root(name)) {
			continue
		}
		s := unstagedShare(t, name, "root."+name, func(g group) string {
			return "deny and protect do not bind " + g.agree("it", "them") + " there"
		})
		if b.probe.canChange(t, name) {
			b.reportShare(s)
		} else {
			b.keepAllowFor(s.own)
			b.keepAllowFor(s.cause)
		}
	}
}

func checkUnrecordedCommand(b *build, t *liveTool) {
	if !t.mayRunUnstaged() {
		return
	}
	for _, name := range t.Roots {
		if b.Policy.Root(name).History != nil && b.probe.canChange(t, name) {
			b.reportShare(unstagedShare(t, name, "root."+name+".history", func(g group) string {
				return "the root's history misses " + g.agree("its", "their") + " changes"
			}))
		}
	}
}

// checkSizeLimits skips a root that has patterns, since unbound-command reports that with the same fix.
func checkSizeLimits(b *build, t *liveTool) {
	for _, name := range t.Roots {
		root := b.Policy.Root(name)
		if root.MaxFileSize > 0 && b.probe.canChange(t, name) && !b.hasPatterns(root) {
			b.reportShare(unstagedShare(t, name, "root."+name+".max_file_size", func(g group) string {
				return "max_file_size does not bind " + g.agree("it", "them")
			}))
		}
	}
}
