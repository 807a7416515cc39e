package lint

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// These are the names that a root must deny and protect. They are far fewer than
// the presets have, so that a sensible list written by hand passes too.
var (
	secretProbes  = []string{".env", "app/.env", "server.pem", "server.key", ".ssh/id_rsa", ".ssh/id_ed25519"}
	startupProbes = []string{".git/hooks/pre-commit", ".git/config", ".mcp.json", ".vscode/tasks.json", ".claude/settings.json", ".envrc", ".bashrc"}
)

// broadFolder matches a cleaned, folded path that is a disk or a home folder, or
// holds one, on any system: the server may not run where lint does.
var broadFolder = regexp.MustCompile(`^(?:(?:[a-z]:)?(?:/|/root|/(?:home|users)(?:/[^/]+)?)|[a-z]:)$`)

func isBroad(folder string) bool { return broadFolder.MatchString(portablePath(folder)) }

// portablePath returns a path of any system cleaned and folded, with slashes, and with a usual home folder for "~".
func portablePath(folder string) string {
	folder = strings.ReplaceAll(folder, `\`, "/")
	for _, home := range []string{"~", "$HOME", "${HOME}"} {
		if folder == home || strings.HasPrefix(folder, home+"/") {
			folder = "/home/user" + folder[len(home):]
		}
	}
	return path.Clean(policy.Fold(folder))
}

func checkBroadRoot(b *build, root *policy.Root) {
	if isBroad(root.Path) {
		b.report("root."+root.Name+".path", "Root %q is %q, which is or holds a home folder.", root.Name, root.Path)
	}
}

// checkSecrets skips a memory root, which holds only what the model put there.
func checkSecrets(b *build, root *policy.Root) {
	holdsOnlyNotes := b.isMemoryRoot(root) && !hasUnknownStore(root)
	if holdsOnlyNotes {
		return
	}
	readable := b.probe.permitted(root.Name, secretProbes, policy.Read)
	switch {
	case len(readable) == 0:
	case b.isReached(root):
		b.reportWorded("root."+root.Name+".deny", wording{
			message: fmt.Sprintf("Root %q does not deny %s.", root.Name, quotedList(readable)),
			fix:     b.adviseOnException(root.Deny, readable),
		})
	case len(b.resourcesIn(root.Name)) > 0:
		checkOfferedSecrets(b, root)
	}
}

// checkStartupFiles skips a root that only the memory tool writes, since no program starts from notes.
func checkStartupFiles(b *build, root *policy.Root) {
	writesMoreThanNotes := func(t *liveTool) bool {
		writesOnlyNotes := t.isMemory() && !hasUnknownStore(root)
		return t.isGrantedFiles(root.Name) && !writesOnlyNotes
	}
	if !b.anyTool(writesMoreThanNotes) {
		return
	}
	if writable := b.probe.permitted(root.Name, startupProbes, policy.Write); len(writable) > 0 {
		fix := cmp.Or(b.adviseOnException(root.Protect, writable), b.review.rule.fix)
		b.reportWorded("root."+root.Name+".protect", wording{
			message: fmt.Sprintf("Root %q is writable, and does not protect %s.", root.Name, quotedList(writable)),
			fix:     sentences(fix, adviseOnProtectingGit(b, root.Name)),
		})
	}
}

// adviseOnException returns a fix if an exception in the list frees one of the open names, and otherwise "".
// To add a preset would then change nothing, or leave the exception unused.
func (b *build) adviseOnException(patterns, open []string) string {
	isException := func(pattern string) bool { return strings.HasPrefix(pattern, "!") }
	isOwnException := func(pattern string) bool { return isException(pattern) && !b.review.isImported(pattern) }
	if name := firstMatchWithout(isOwnException, patterns, open); name != "" {
		return fmt.Sprintf(`A "!" pattern frees %q. Narrow it to the files that are harmless, or remove it.`, name)
	}
	if name := firstMatchWithout(isException, patterns, open); name != "" {
		return fmt.Sprintf(`An imported "!" pattern frees %q. Match that again at the end of the list, or have the pattern narrowed in the import.`, name)
	}
	return ""
}

// firstMatchWithout returns the first of the names that the patterns match once some are left out, or "".
func firstMatchWithout(isLeftOut func(string) bool, patterns, names []string) string {
	rest, _ := policy.CompilePatterns(slices.DeleteFunc(slices.Clone(patterns), isLeftOut)) // The policy is valid.
	for _, name := range names {
		if rest.Match(name) != nil {
			return name
		}
	}
	return ""
}

// hasUnknownStore reports whether the root is in a store of an unknown kind. Such a store may hold any file.
func hasUnknownStore(root *policy.Root) bool { return root.StoreKind() == policy.StoreUnknown }

// checkRestrictedRoot reports a nested root that a tool or a resource is granted, and that an outer pattern takes away again.
func checkRestrictedRoot(b *build, root *policy.Root) {
	if b.probe.layout == nil {
		return
	}
	restriction := b.probe.layout.Restriction(root.Name, "")
	if restriction == nil {
		return
	}
	if restriction.Denied {
		for _, t := range b.resourcesIn(root.Name) {
			b.report("root."+root.Name+".path", "Root %q is out of the reach of %s, since %s.", root.Name, t.title(), restriction)
		}
	}
	describe := func(g group) wording {
		if restriction.Denied {
			return wording{message: fmt.Sprintf("Root %q is out of the reach of %s, since %s.", root.Name, g.tools(), restriction)}
		}
		return wording{message: fmt.Sprintf("Root %q is read-only for %s, which %s meant to write it, since %s.", root.Name, g.tools(), g.agree("is", "are"), restriction)}
	}
	for _, t := range b.tools {
		isGranted := t.isGrantedWrite(root.Name) || restriction.Denied && t.reaches(root.Name)
		if isGranted && !b.probe.canChange(t, root.Name) {
			b.reportShare(share{tool: t, cause: "root." + root.Name + ".path", variant: restriction.String(), describe: describe})
		}
	}
}
