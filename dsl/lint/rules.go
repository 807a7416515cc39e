package lint

import "slices"

// rule is one thing that lint looks for.
type rule struct {
	// id never changes, since comments and dashboards name it.
	id string
	// purpose says what the rule finds, reason why that matters, and fix what to do. docs/lint.md repeats them.
	// A finding has a fix of its own wherever this one would not work, or could be more exact.
	purpose, reason, fix string
	check                func(*review)
	// checkEnforced replaces check where a ceiling enforces the rule. It is for a rule that
	// otherwise leaves some cases to another, whose findings a comment could accept.
	checkEnforced func(*review)
}

// The rules about comments. No comment accepts their findings.
const (
	invalidAllow = "invalid-allow"
	unusedAllow  = "unused-allow"
)

// unstagedFix is for the rules about a command that writes a root outside a named sandbox.
const unstagedFix = `Run the command in a named sandbox, with no fallback = "basic". Replace one that runs git with the git built-ins.`

// rules are those whose findings fail a policy. They run in this order.
// unusedAllow must be last, since it asks which comments the others have used.
var rules = []rule{
	{
		id:      "unsafe-default-mode",
		check:   eachBuild(checkDefaultMode),
		purpose: "The default mode is not the safest.",
		reason:  "A server that is started with no MCP_MODE, by mistake or from a copied configuration, gets the default.",
		fix:     "Make the safest mode the default, and choose another with MCP_MODE.",
	},
	{
		id:      "broad-root",
		check:   eachRoot(checkBroadRoot),
		purpose: "A root is the whole disk or a home folder.",
		reason:  "No list of patterns covers all the keys, browser profiles and start-up files there.",
		fix:     "Name the folder that the work is in, such as ~/work.",
	},
	{
		id:      "secrets-not-denied",
		check:   eachRoot(checkSecrets),
		purpose: "A root leaves common secret files readable.",
		reason:  "Nothing is denied unless the policy says so, and what the model reads can leave in its next call or answer.",
		fix:     "Add preset.secrets to the root's deny.",
	},
	{
		id:      "startup-files-unprotected",
		check:   eachRoot(checkStartupFiles),
		purpose: "A writable root leaves start-up files open to change.",
		reason:  "Git, editors, shells and MCP clients run what these files say, later and outside any guard.",
		fix:     "Add preset.startup_files to the root's protect.",
	},
	{
		id:      "policy-writable",
		check:   checkPolicyWritable,
		purpose: "The server's own tools can change its policy.",
		reason:  "The model could grant itself more, and would have it after the next build.",
		fix:     "Keep the policy outside what tools write. Against file tools and commands in a named sandbox, the names of its files in protect will do.",
	},
	{
		id:      "unbound-command",
		check:   eachBasicCommand(checkUnboundCommand),
		purpose: "A command writes a root whose patterns cannot bind it.",
		reason:  "The basic sandbox grants a writable root whole, so the command can read what is denied there and change what is protected.",
		fix:     unstagedFix,
	},
	{
		id:      "unrecorded-command",
		check:   eachCommand(checkUnrecordedCommand),
		purpose: "A command writes a root with history, and its changes are not recorded.",
		reason:  "Only a named sandbox shows the server what a command changed, so what this one overwrites or deletes cannot be undone.",
		fix:     unstagedFix,
	},
	{
		id:      "command-reads-git",
		check:   eachSandboxedCommand(checkGitHistory),
		purpose: "A command can read .git in a root that denies files.",
		reason:  "A denied file that was ever committed is in the history too. A command also sees the names of denied files.",
		fix:     `Add ".git/" to the root's deny, and use the git built-ins for git. If a command needs the history, check that it holds no secret, and accept the finding.`,
	},
	{
		id:      "no-sandbox",
		check:   eachCommand(checkSandbox),
		purpose: "A command runs with no sandbox.",
		reason:  "It has the network and every file of the server's user. No root or pattern binds it.",
		fix:     "Remove sandbox = false, and grant what the program needs with read_paths, write_paths and network.",
	},
	{
		id:      "broad-command-path",
		check:   eachCommand(checkCommandPaths),
		purpose: "A command is granted the whole disk or a home folder.",
		reason:  "No pattern applies in read_paths or write_paths, so keys and start-up files there are open to it.",
		fix:     "Name only the files or folders that the program needs.",
	},
	{
		id:      "param-to-interpreter",
		check:   eachArgv(checkInterpreter),
		purpose: "A shell or an interpreter reads a parameter as code.",
		reason:  "The caller then chooses what runs, and argv no longer says what the tool does.",
		fix:     "Run the program directly, pass the value as an argument after a fixed script, or give the parameter an enum.",
	},
	{
		id:      "param-in-url",
		check:   eachArgv(checkURL),
		purpose: "A parameter goes into a URL with no pattern to narrow it.",
		reason:  "The value can name another host or path, or carry data out in a query.",
		fix:     `Give the parameter an enum or a narrow pattern, such as "[A-Za-z0-9_-]+".`,
	},
	{
		id:      "optional-after-flag",
		check:   eachArgv(checkOptionalAfterFlag),
		purpose: "An optional parameter follows a bare flag.",
		reason:  "When the parameter is absent the flag stays, and takes the next argument for its value.",
		fix:     `Nest the two, as in ["-n", param.name], so that both are dropped. If the flag takes no value, put "--" or another argument between them.`,
	},
	{
		id:      "hidden-destruction",
		check:   eachTool(checkDescription),
		purpose: "A destructive tool's description does not say so.",
		reason:  "Clients may ignore annotations. The description is what the model and the approving user read.",
		fix:     "Say what the tool overwrites, changes or deletes. If it is your own and only adds, state destructive = false in its annotations.",
	},
	{
		id:      "http-without-auth",
		check:   eachBuild(checkAuth),
		purpose: "The HTTP server asks for no token.",
		reason:  "Every user and process on the machine can reach a loopback port, and so can anyone behind a proxy to it.",
		fix:     "Add token_env or an oidc block to the http block.",
	},
	{
		id:      "http-without-mount",
		check:   eachRoot(checkMount),
		purpose: "A root that is served over HTTP has no mount.",
		reason:  "Replies and refusals show remote callers the folder's real path on the host.",
		fix:     `Give the root a mount, such as "/work". Roots that nest cannot have one, so move those apart first.`,
	},
	{
		id:      "shared-memory",
		check:   eachRoot(checkSharedMemory),
		purpose: "Users who sign in with OIDC share one memory.",
		reason:  "Each can read the others' notes, and leave instructions that the others' model will follow.",
		fix:     "Set per_user = true on the root.",
	},
	{
		id:      "shadowed-role",
		check:   eachBuild(checkShadowedRoles),
		purpose: "No caller can get a role's mode.",
		reason:  "A caller has the mode of its first role that has one, and earlier roles match every caller of this one.",
		fix:     "Move the role above those, or remove its mode.",
	},
	{
		id:      "unused-root",
		check:   checkUnusedRoots,
		purpose: "No tool reaches a root.",
		reason:  "It misleads a reviewer, and the next tool that names no roots gets it unnoticed.",
		fix:     "Remove the root, or add it to the roots of a tool that works on files.",
	},
	{
		id:      "unused-mode",
		check:   checkUnusedModes,
		purpose: "A mode is in no build, or makes no difference.",
		reason:  "It misleads a reviewer, and the next tool gets its grants unnoticed.",
		fix:     "Remove the mode, or add the tool or the environment that it is for.",
	},
	{
		id:      "unused-role",
		check:   checkUnusedRoles,
		purpose: "A role has no mode, and no tool or root names it.",
		reason:  "A reviewer takes it to keep others out of something, and it does nothing.",
		fix:     "Add it to the roles of a tool or a root, give it a mode, or remove it.",
	},
	{
		id:      "unused-sandbox",
		check:   checkUnusedSandboxes,
		purpose: "Nothing refers to a sandbox block.",
		reason:  "A reviewer takes the commands to run in it, but each runs in the basic sandbox unless its exec block names another.",
		fix:     "Set sandbox = sandbox.NAME in an exec block, or remove the block.",
	},
	{
		id:      "unused-upstream",
		check:   checkUnusedUpstreams,
		purpose: "No tool refers to an upstream block.",
		reason:  "Only a tool block lets a call through to an upstream, so the model gets none of its tools.",
		fix:     "Add a tool block with upstream = upstream.NAME, which fencegen lock prints for each tool, or remove the block.",
	},
	{
		id:      "unused-secret",
		check:   checkUnusedSecrets,
		purpose: "Nothing refers to a secret block, and no handler could read it.",
		reason:  "Whoever starts the server hands it a credential that no tool gets.",
		fix:     "Use secret.NAME as an upstream's token or as a value in env, or remove the block.",
	},
	{
		id:      "unused-import",
		check:   checkUnusedImports,
		purpose: "Nothing refers to an import.",
		reason:  "A reviewer takes the policy to follow that baseline, but an import has no effect until its locals are used.",
		fix:     "Use its locals, as in deny = import.NAME.deny, or remove the block.",
	},
	{
		id:      "unused-variable",
		check:   checkUnusedVariables,
		purpose: "Nothing refers to a variable or a local.",
		reason:  "Whoever sets it expects an effect, such as a narrower root or one more denied file, and gets none.",
		fix:     "Use it or remove it.",
	},
	{
		id:      invalidAllow,
		check:   checkInvalidAllows,
		purpose: "A lint:allow comment names an unknown rule, or lacks a rule or a reason.",
		reason:  "It looks like a reviewed exception, but accepts nothing.",
		fix:     "Write: # lint:allow RULE-ID reason",
	},
	{
		id:      unusedAllow,
		check:   checkUnusedAllows,
		purpose: "A lint:allow comment accepts no finding.",
		reason:  "Left in place, it would hide a later finding that nobody has reviewed.",
		fix:     "Remove it, or move it to the line of the finding or directly above.",
	},
}

// ruleIDs returns the ids that a comment may name.
func ruleIDs() []string {
	var ids []string
	for _, r := range slices.Concat(rules, warningRules) {
		ids = append(ids, r.id)
	}
	return ids
}
