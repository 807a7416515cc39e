package lint

// The usual fixes deny or protect .git, and so would break a command that runs git. These take their place.

import (
	"fmt"
	"strings"
)

func hasGitBuiltin(s share) bool { return s.tool.gitBuiltins() != nil }

// adviseGitBuiltins returns a sentence that replaces those of the tools that have a built-in, or "" if none has.
func adviseGitBuiltins(g group) string {
	replaceable := g.where(hasGitBuiltin)
	if len(replaceable) == 0 {
		return ""
	}
	var blocks []string
	for _, s := range replaceable {
		for _, name := range s.tool.gitBuiltins() {
			blocks = appendNew(blocks, fmt.Sprintf("tool %q {}", name))
		}
	}
	return fmt.Sprintf("Replace %s with the git built-ins: %s.", replaceable.tools(), strings.Join(blocks, ", "))
}

// commandsIn returns a share for each tool that passes the test in a build and a root of the group.
// It includes those whose own share a comment accepts, since a fix at the root binds them too.
func commandsIn(g group, test func(t *liveTool, root string) bool) group {
	type buildRoot struct {
		build *build
		root  string
	}
	seen := map[buildRoot]bool{}
	var found group
	for _, s := range g {
		key := buildRoot{build: s.build, root: s.root}
		if seen[key] {
			continue
		}
		seen[key] = true
		for _, t := range s.build.tools {
			if test(t, s.root) {
				found = append(found, share{tool: t, root: s.root, build: s.build})
			}
		}
	}
	return found
}

// adviseOnGitHistory returns the fix of command-reads-git, or "" where no command runs git.
func adviseOnGitHistory(g group) string {
	const accept = "check that the history holds no secret, and accept the finding."
	runningGit := commandsIn(g, func(t *liveTool, root string) bool { return t.isBoundByDeny(root) && t.readsGitData() })
	irreplaceable := runningGit.where(func(s share) bool { return !hasGitBuiltin(s) })
	switch {
	case len(runningGit) == 0:
		return ""
	case len(irreplaceable) > 0:
		needs := fmt.Sprintf("No built-in does the work of %s, so .git cannot be denied: %s", irreplaceable.tools(), accept)
		return sentences(adviseGitBuiltins(g), needs)
	case len(g.where(hasGitBuiltin)) == len(g):
		return adviseGitBuiltins(g)
	}
	return adviseGitBuiltins(runningGit) + ` Then add ".git/" to the root's deny, which the built-ins do not mind. Or, in place of that, ` + accept
}

// adviseOnProtectingGit returns what to add to the advice to protect .git/ in a root, or "".
func adviseOnProtectingGit(b *build, root string) string {
	wouldBreak := func(t *liveTool, root string) bool {
		return t.can.Staged && t.isGrantedWrite(root) && t.changesGitData()
	}
	broken := commandsIn(group{{build: b, root: root}}, wouldBreak)
	advice := adviseGitBuiltins(broken)
	if irreplaceable := broken.where(func(s share) bool { return !hasGitBuiltin(s) }); len(irreplaceable) > 0 {
		advice = sentences(advice, fmt.Sprintf("To keep %s, accept the finding instead.", irreplaceable.tools()))
	}
	if advice == "" {
		return ""
	}
	return "That protects .git, which a command in a named sandbox then cannot change. " + advice
}
