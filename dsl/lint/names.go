package lint

import (
	"fmt"
	"slices"
)

// reservedNames are those of Claude Code's own servers that are also valid names of a build.
var reservedNames = []string{"workspace", "claude-in-chrome", "computer-use"}

// longestToolName is the most characters that model APIs commonly take in a tool's name.
const longestToolName = 64

// checkReservedName judges the build's name, since that is the one that "fencegen build" offers to clients.
func checkReservedName(b *build) {
	if slices.Contains(reservedNames, b.Policy.Build) {
		b.report("server", "Claude Code reserves the name %q, and skips a server that has it.", b.Policy.Build)
	}
}

// checkToolNames counts stubs too, since a client lists them.
func checkToolNames(b *build) {
	for i := range b.Policy.Tools {
		tool := &b.Policy.Tools[i]
		t := &liveTool{Tool: tool}
		if len(b.clientName(t)) <= longestToolName {
			continue
		}
		isEverLive := b.anyTool(func(live *liveTool) bool { return live.Tool == tool })
		if isEverLive || !tool.Unlisted {
			b.reportShare(share{tool: t, cause: "server", own: "tool." + tool.Name, isPerTool: true, describe: describeLongNames})
		}
	}
}

// clientName returns the name by which Claude Code offers the tool to a model.
func (b *build) clientName(t *liveTool) string { return "mcp__" + b.Policy.Build + "__" + t.Name }

// describeLongNames shows the longest name, since a fix that is enough for that one is enough for all.
func describeLongNames(g group) wording {
	names := g.distinct(func(s share) string { return s.build.clientName(s.tool) })
	longest := slices.MaxFunc(names, func(a, b string) int { return len(a) - len(b) })
	start := g.agree("Claude Code calls this tool", "The names of "+g.tools()+" are too long. Claude Code calls one")
	return wording{message: fmt.Sprintf("%s %q, which has %d characters, and the limit is %d.", start, longest, len(longest), longestToolName)}
}
