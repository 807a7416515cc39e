package lint

import "slices"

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
		joined := "mcp__" + b.Policy.Build + "__" + tool.Name
		if len(joined) <= longestToolName {
			continue
		}
		isEverLive := b.anyTool(func(t *liveTool) bool { return t.Tool == tool })
		if isEverLive || !tool.Unlisted {
			b.report("tool."+tool.Name, "Claude Code calls this tool %q, which has %d characters, and the limit is %d.", joined, len(joined), longestToolName)
		}
	}
}
