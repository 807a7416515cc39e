package diff

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compareExec compares how a command starts its program. The tool is that of the new policy.
func (c *comparison) compareExec(tool *policy.Tool, old, now *policy.Exec) {
	at, subject := c.findOwner(tool)
	at += ".exec"
	if old.Program != now.Program || !slices.EqualFunc(old.Args, now.Args, sameArg) {
		c.wider(at+".argv", "%s now runs %s%s, %s", subject, now, c.now.describeProgramRoots(tool), describeOldArgv(old, now)).
			withExample(hint{tool: tool})
	}
	c.compareStartFolder(at, subject, old, now)
	c.compareWrites(tool, old, now)
	c.compareVariables(tool, old, now)
	c.compareSecretVariables(tool, old.SecretEnv, now.SecretEnv)
	c.compareRight(at+".opt_in", subject, !old.OptIn, !now.OptIn,
		"no longer has an opt-in of its own, so it needs "+policy.AllowExecEnv+"=1 only where the mode does", "now needs "+policy.AllowExecEnv+"=1", hint{tool: tool})
	c.compareSandbox(tool, old, now)
	if !sameSet(old.OKExit, now.OKExit) {
		c.wording(at+".ok_exit", "%s now reports the exit statuses %v as success", subject, now.OKExit)
	}
}

// describeOldArgv has the old argv in its whole form. If little changed, its brief form has only that, which is easier to spot.
func describeOldArgv(old, now *policy.Exec) phrase {
	whole := "not " + old.String()
	removed := old.Args
	added := now.Args
	for len(removed) > 0 && len(added) > 0 && sameArg(removed[0], added[0]) {
		removed = removed[1:]
		added = added[1:]
	}
	for len(removed) > 0 && len(added) > 0 && sameArg(removed[len(removed)-1], added[len(added)-1]) {
		removed = removed[:len(removed)-1]
		added = added[:len(added)-1]
	}
	switch {
	case old.Program != now.Program || 2*len(removed) > len(old.Args):
		return phrase{whole: whole, brief: whole}
	case len(removed) == 0:
		return phrase{whole: whole, brief: "which adds " + describeArgs(added)}
	case len(added) == 0:
		return phrase{whole: whole, brief: "which drops " + describeArgs(removed)}
	}
	return phrase{whole: whole, brief: "with " + describeArgs(added) + " in place of " + describeArgs(removed)}
}

// describeArgs writes a part of an argv as a policy would, with no brackets.
func describeArgs(args []policy.Arg) string {
	withNoProgram := policy.Exec{Args: args}
	return strings.TrimSuffix(strings.TrimPrefix(withNoProgram.String(), `["", `), "]")
}

func sameArg(a, b policy.Arg) bool {
	return a.If == b.If && a.Unless == b.Unless && slices.EqualFunc(a.Words, b.Words, slices.Equal)
}

// compareStartFolder reports every change as wider, since a program finds its settings, and may itself be found, where it starts.
func (c *comparison) compareStartFolder(at, subject string, old, now *policy.Exec) {
	isRootGone := old.Dir != "" && c.newName[old.Dir] == ""
	if now.DirParam == old.DirParam && now.Dir == c.newName[old.Dir] && !isRootGone {
		return
	}
	switch {
	case now.DirParam != "":
		c.wider(at+".dir", "%s now starts in the folder that a call names in %s", subject, now.DirParam)
	case now.Dir != "":
		c.wider(at+".dir", "%s now starts in root %s", subject, now.Dir)
	default:
		c.wider(at+".dir", "%s now starts in a temporary folder", subject)
	}
}

func (c *comparison) compareWrites(tool *policy.Tool, old, now *policy.Exec) {
	at, subject := c.findOwner(tool)
	at += ".exec.writes"
	if upstreamOf(tool) != nil && c.old.tools[tool.Name].Claims.ReadOnly != tool.Claims.ReadOnly {
		// A read_only tool does not get its upstream's writes, so this change is the tool's own.
		at = "tool." + tool.Name + ".annotations.read_only"
		subject = "tool " + tool.Name
	}
	// WritesGranted also decides where the command starts and in which modes it is live, so to lose it proves nothing.
	switch {
	case now.WritesGranted && !old.WritesGranted:
		c.wider(at, "%s can now write each of its roots that the mode writes", subject).withExample(hint{tool: tool})
	case old.WritesGranted && !now.WritesGranted:
		c.wider(at, "%s no longer takes the roots that it writes, and the one that it starts in, from the mode", subject).
			withExample(hint{tool: tool})
	}
	written := c.renamed(old.Writes)
	for _, root := range without(now.Writes, written) {
		if c.now.mayChange(tool, root) {
			c.wider(at, "%s can now write root %s", subject, root).withExample(hint{tool: tool, root: c.now.Root(root), onlyWrites: true})
		} else {
			c.wording(at, "%s now names root %s, but cannot write it, since %s", subject, root, c.now.restriction(root))
		}
	}
	for _, root := range without(written, now.Writes) {
		c.narrower(at, "%s can no longer write root %s", subject, root)
	}
}

// compareVariables reports every change as wider, since a variable may restrict a program as well as
// enable it. It shows only names, since a value may be a secret.
func (c *comparison) compareVariables(tool *policy.Tool, old, now *policy.Exec) {
	at, subject := c.findSetting(tool, "env")
	changed := slices.Concat(without(now.Env, old.Env), without(old.Env, now.Env))
	if len(changed) > 0 {
		c.wider(at, "%s runs with another value, or none, for %s", subject, quotedList(unique(texts(changed, variableName))))
	}
	at, subject = c.findSetting(tool, "pass_env")
	if gained := without(now.PassEnv, old.PassEnv); len(gained) > 0 {
		c.wider(at, "%s now gets the server's %s", subject, quotedList(gained))
	}
	if lost := without(old.PassEnv, now.PassEnv); len(lost) > 0 {
		c.wider(at, "%s no longer gets the server's %s, which may have held it back", subject, quotedList(lost))
	}
}

func variableName(assignment string) string {
	name, _, _ := strings.Cut(assignment, "=")
	return name
}

func (c *comparison) compareSandbox(tool *policy.Tool, old, now *policy.Exec) {
	at, subject := c.findOwner(tool)
	c.compareRight(at+".exec.sandbox", subject, old.Unsandboxed, now.Unsandboxed,
		"now runs with no sandbox, so it reaches every file and the network", "now runs in the sandbox")
	if old.Unsandboxed || now.Unsandboxed {
		// One side has all of the rights below.
		return
	}
	c.compareSandboxes(tool, old.Sandbox, now.Sandbox)
	c.compareNetwork(tool, old, now)
	c.compareToolchains(tool, old, now)

	c.compareOwnProgram(tool, old, now)

	onlyWritableBefore := notGranted(old.WritePaths, now.WritePaths)
	onlyWritableNow := notGranted(now.WritePaths, old.WritePaths)
	at, subject = c.findSetting(tool, "write_paths")
	c.compareRights(at, subject, onlyWritableBefore, onlyWritableNow, "can now write", "can no longer write all of")

	// What a command may write, it may also read.
	onlyReadableBefore := notGranted(old.ReadPaths, slices.Concat(now.ReadPaths, now.WritePaths))
	onlyReadableNow := notGranted(now.ReadPaths, slices.Concat(old.ReadPaths, old.WritePaths))
	at, subject = c.findSetting(tool, "read_paths")
	c.compareRights(at, subject, onlyReadableBefore, onlyReadableNow, "can now read", "can no longer read all of")
}

// notGranted returns the paths that are neither among the granted ones nor inside one of them.
// A path with a variable could be anywhere, so only the very same text grants it.
func notGranted(paths, grantedPaths []string) []string {
	granted := map[string]bool{}
	for _, path := range grantedPaths {
		granted[path] = true
		if !hasVariable(path) {
			granted[canonical(path)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if hasVariable(path) {
			return granted[path]
		}
		return isAtOrBelow(canonical(path), granted)
	})
}

func hasVariable(path string) bool { return strings.Contains(path, "$") }

// isAtOrBelow reports whether a canonical path, or a folder above it, is in the set.
func isAtOrBelow(path string, set map[string]bool) bool {
	for !set[path] {
		slash := strings.LastIndexByte(path, '/')
		// "~/.." is not inside "~".
		if slash < 0 || path == "/" || path[slash:] == "/.." {
			return false
		}
		path = path[:slash]
		if path == "" {
			path = "/"
		}
	}
	return true
}
