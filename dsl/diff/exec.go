package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareExec(oldTool, t *policy.Tool) {
	old, now := oldTool.Exec, t.Exec
	if now == nil {
		return
	}
	at, subject := "tool."+t.Name+".exec.", "tool "+t.Name
	if old.Program != now.Program || !slices.EqualFunc(old.Args, now.Args, sameArg) {
		c.wider(at+"argv", "%s now runs %s, not %s", subject, now, old).show(lead{tool: t})
	}
	if c.became[old.Dir] != now.Dir || (old.Dir == "") != (now.Dir == "") {
		place := "a temporary folder"
		if now.Dir != "" {
			place = "root " + now.Dir
		}
		c.wider(at+"dir", "%s now starts in %s", subject, place)
	}
	kept := c.kept(old.Writes)
	for _, root := range without(now.Writes, kept) {
		if !c.now.mayChange(t, root) {
			c.add(Wording, at+"writes", "%s now names root %s, but cannot write it, since %s", subject, root, c.now.restriction(root))
			continue
		}
		c.wider(at+"writes", "%s can now write root %s", subject, root).show(lead{tool: t, root: c.now.Root(root), writes: true})
	}
	for _, root := range without(kept, now.Writes) {
		c.narrower(at+"writes", "%s can no longer write root %s", subject, root)
	}
	// A variable may as well hold a program back as let it loose, so losing one proves nothing.
	if changed := append(without(now.Env, old.Env), without(old.Env, now.Env)...); len(changed) > 0 {
		variables := names(changed, func(entry string) string { name, _, _ := strings.Cut(entry, "="); return name })
		c.wider(at+"env", "%s runs with another value, or none, for %s", subject, quoteAll(without(variables, nil)))
	}
	if gained := without(now.PassEnv, old.PassEnv); len(gained) > 0 {
		c.wider(at+"pass_env", "%s now gets the server's %s", subject, quoteAll(gained))
	}
	if lost := without(old.PassEnv, now.PassEnv); len(lost) > 0 {
		c.wider(at+"pass_env", "%s no longer gets the server's %s, which may have held it back", subject, quoteAll(lost))
	}
	c.right(at+"opt_in", subject, !old.OptIn, !now.OptIn, "no longer has an opt-in of its own", "now needs "+policy.AllowExecEnv+"=1", lead{tool: t})
	c.right(at+"sandbox", subject, old.Unsandboxed, now.Unsandboxed, "now runs with no sandbox, so it reaches every file and the network", "now runs in the sandbox")
	if !old.Unsandboxed && !now.Unsandboxed {
		c.right(at+"network", subject, old.Network, now.Network, "can now use the network", "can no longer use the network")
		c.rights(at+"write_paths", subject, outside(old.WritePaths, now.WritePaths), outside(now.WritePaths, old.WritePaths),
			"can now write", "can no longer write all of")
		c.rights(at+"read_paths", subject, outside(old.ReadPaths, now.ReadPaths, now.WritePaths), outside(now.ReadPaths, old.ReadPaths, old.WritePaths),
			"can now read", "can no longer read all of")
	}
	if !sameSet(old.OKExit, now.OKExit) {
		c.add(Wording, at+"ok_exit", "%s now reports the exit statuses %v as success", subject, now.OKExit)
	}
}

func sameArg(a, b policy.Arg) bool {
	return a.If == b.If && a.Unless == b.Unless && slices.EqualFunc(a.Words, b.Words, slices.Equal)
}

// outside returns the paths that none of the grants holds. One with a variable could be anywhere.
func outside(paths []string, grants ...[]string) []string {
	granted := map[string]bool{}
	for _, grant := range slices.Concat(grants...) {
		if granted[grant] = true; !strings.Contains(grant, "$") {
			granted[canonical(grant)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if strings.Contains(path, "$") {
			return granted[path]
		}
		for path = canonical(path); !granted[path]; {
			end := strings.LastIndexByte(path, '/')
			if end < 0 || path == "/" || path[end:] == "/.." {
				return false
			}
			path = cmp.Or(path[:end], "/")
		}
		return true
	})
}
