package lint

// warningRules fail a policy only under --strict. A rule that can fire on a policy
// which an earlier release found clean belongs here, so that an upgrade breaks no build.
var warningRules = []rule{
	{
		id:      "restricted-root",
		check:   eachRoot(checkRestrictedRoot),
		purpose: "An outer root's pattern makes a nested root read-only or unreachable.",
		reason:  "Deny and protect add up from all the roots around a path, and no write or writes undoes them.",
		fix:     `Add a "!" exception to the outer root's list, or stop granting the nested root.`,
	},
	{
		id:      "readonly-mode-writes",
		check:   eachTool(checkReadOnlyModes),
		purpose: "A tool that is not read-only is live in a mode named readonly.",
		reason:  "Whoever starts that mode, as a server does by default, expects it to change nothing.",
		fix:     "Take the mode out of the tool's modes, or rename the mode.",
	},
	{
		id:      "unbound-size-limit",
		check:   eachBasicCommand(checkSizeLimits),
		purpose: "A command writes a root whose max_file_size cannot bind it.",
		reason:  "The limit holds for file tools and handlers. In the basic sandbox a command writes files of any size.",
		fix:     "Run the command in a named sandbox, or let it write a root of its own, with no max_file_size.",
	},
	{
		id:      "no-history",
		check:   eachRoot(checkNoHistory),
		purpose: "Tools can overwrite or delete in a root that keeps no history.",
		reason:  "A mistaken call that the policy allows loses the file for good.",
		fix:     "Add history {} to the root.",
	},
	{
		id:      "path-pattern-detour",
		check:   eachTool(checkPathPatterns),
		purpose: `A path parameter's pattern names a folder, and lets ".." lead out of it.`,
		reason:  "A pattern judges the text that was sent. Only roots, deny and protect judge where it leads.",
		fix:     `Make the folder a root, and the tool's only one. Or add not_pattern = "[.][.]".`,
	},
	{
		id:      "unused-exception",
		check:   eachRoot(checkExceptions),
		purpose: `A "!" pattern frees nothing.`,
		reason:  "An exception undoes only an earlier pattern of its own list, and not inside a folder that is still matched.",
		fix:     `Put it after the pattern that it undoes, and write "dir/*" in place of "dir/" to free something inside. Or remove it.`,
	},
	{
		id:      "reserved-server-name",
		check:   eachBuild(checkReservedName),
		purpose: "Claude Code reserves the server's name.",
		reason:  "It refuses to add a server of that name, and skips one that is in its configuration.",
		fix:     "Rename the server, or add it to Claude Code under another name.",
	},
	{
		id:      "long-tool-name",
		check:   eachBuild(checkToolNames),
		purpose: "A tool's name is too long once a client has added the server's.",
		reason:  "Claude Code makes it mcp__SERVER__TOOL, and a model's API can refuse a name of more than 64 characters.",
		fix:     "Shorten the name of the server, the environment or the tool, or add the server to the client under a shorter name.",
	},
}
