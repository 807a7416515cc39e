package lint

// warningRules fail a policy only under --strict. A rule that can fire on a policy
// which an earlier release found clean belongs here, so that an upgrade breaks no build.
var warningRules = []rule{
	{
		id:      "restricted-root",
		check:   eachRoot(checkRestrictedRoot),
		purpose: "An outer root's pattern makes a nested root read-only or unreachable.",
		reason:  "Deny and protect add up from all the roots around a path, and no write or writes undoes them.",
		fix:     `Narrow the outer root's pattern so that it does not match the nested root or a folder around that, or stop granting the nested root.`,
	},
	{
		id:      "readonly-mode-writes",
		check:   eachTool(checkReadOnlyModes),
		purpose: "A tool that is not read-only is live in a mode named readonly.",
		reason:  "Whoever starts that mode, as a server does by default, expects it to change nothing.",
		fix:     "Give the tool another mode in place of this one, or rename the mode.",
	},
	{
		id:      "unbound-size-limit",
		check:   eachBasicCommand(checkSizeLimits),
		purpose: "A command writes a root whose max_file_size cannot bind it.",
		reason:  "The limit holds for file tools and handlers. In the basic sandbox a command writes files of any size.",
		fix:     unstagedFix,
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
		id:      "tilde-in-env",
		check:   eachCommand(checkEnvTildes),
		purpose: `A value in env has a "~" for the home folder.`,
		reason:  `Nothing expands it there, so most programs look for a folder that is named "~".`,
		fix:     "Write the absolute path. Or set the variable when you start the server, and move its name to pass_env.",
	},
	{
		id:      "shell-syntax-in-argv",
		check:   eachArgv(checkShellSyntax),
		purpose: "An argv has a shell's operator or glob.",
		reason:  "There is no shell, so the program gets the word as it is written.",
		fix:     `Remove it, or run a fixed script and pass each parameter after it, as in ["sh", "-c", "grep -e \"$1\" *.go | head", "sh", param.text].`,
	},
	{
		id:      "git-without-dir",
		check:   eachArgv(checkGitDir),
		purpose: "A command runs git, and has no dir.",
		reason:  "It starts in an empty private folder, so git finds no repository.",
		fix:     "Set dir = root.NAME in the exec block, or replace the tool with a git built-in.",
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
