package lint

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/links"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkPolicyWritable is the one rule that depends on the machine. It takes the
// server to start in the policy's folder, wherever lint is run from.
func checkPolicyWritable(r *review) {
	named := r.policyFiles()
	site := policy.Site{Home: r.site.Home, Dir: filepath.Dir(named[0])}
	locate := func(path string) string { return links.Follow(site.Expand(path)) }
	files := slices.Concat(ownFiles(named), r.importedFiles())
	holdsPolicy := func(root policy.Root) bool { return holdsAny(locate(root.Path), files) }
	for _, b := range r.builds {
		// A second prober compiles every pattern again, so it is made only if it is needed.
		if slices.ContainsFunc(b.Policy.Roots, holdsPolicy) {
			checkPolicyInRoots(b, newProber(b.Policy, site.Home, locate), files)
		}
		keepAllowsForOtherCheckouts(b)
		checkPolicyInWritePaths(b, locate, files)
	}
}

// checkPolicyInRoots reports each root in which a tool can change one of the files, once.
func checkPolicyInRoots(b *build, probe prober, files []policyFile) {
	reported := map[*policy.Root]bool{}
	for _, file := range files {
		root, relative := probe.innermostRoot(file.path)
		if root == nil || reported[root] {
			continue
		}
		address := "root." + root.Name + ".protect"
		isUnprotected := probe.permits(root.Name, relative, policy.Write)
		for _, t := range b.tools {
			// Patterns do not bind a command in a root that it writes unstaged.
			if !t.isGrantedFiles(root.Name) || !isUnprotected && !t.mayRunUnstaged() {
				continue
			}
			if !probe.canChange(t, root.Name) {
				b.keepAllowFor(address)
				continue
			}
			describe := func(g group) wording {
				return wording{
					message: fmt.Sprintf("%s can write %q in root %q, and so change the policy.", g.subject(), relative, root.Name),
					fix:     adviseOnPolicyFiles(g, patternsToProtect(probe, root, files)),
				}
			}
			b.reportShare(share{tool: t, cause: address, variant: relative, describe: describe})
			reported[root] = true
		}
	}
}

func keepAllowsForOtherCheckouts(b *build) {
	for _, root := range b.Policy.Roots {
		if b.isWritten(&root) && mayHoldAnotherCheckout(root.Path) {
			b.keepAllowFor("root." + root.Name + ".protect")
		}
	}
}

func adviseOnPolicyFiles(g group, patterns []string) string {
	const move = "Keep the policy outside what tools write."
	if unstaged := g.where(func(s share) bool { return s.tool.mayRunUnstaged() }); len(unstaged) > 0 {
		return fmt.Sprintf("%s No pattern can protect it from %s outside a named sandbox.", move, unstaged.tools())
	}
	return fmt.Sprintf("%s Or add %s to the root's protect.", move, quotedUpTo(len(patterns), patterns))
}

// patternsToProtect returns patterns for those of the files that are open to change in the root.
func patternsToProtect(probe prober, root *policy.Root, files []policyFile) []string {
	var patterns []string
	for _, file := range files {
		holder, relative := probe.innermostRoot(file.path)
		if holder == root && probe.permits(root.Name, relative, policy.Write) {
			patterns = appendNew(patterns, file.pattern(relative))
		}
	}
	return patterns
}

// checkPolicyInWritePaths reports each of a command's write_paths that holds one of the files.
func checkPolicyInWritePaths(b *build, locate func(string) string, files []policyFile) {
	// The commands of a sandbox share its paths, so the disk is asked about each path once.
	holdsPolicy := map[string]bool{}
	for _, t := range b.tools {
		if !t.isCommand() {
			continue
		}
		for _, granted := range t.can.Exec.WritePaths {
			address := b.GrantAddress(t.Tool, "write_paths", granted)
			if _, isJudged := holdsPolicy[granted]; !isJudged {
				holdsPolicy[granted] = holdsAny(locate(granted), files)
			}
			if holdsPolicy[granted] {
				describe := func(g group) wording {
					return wording{
						message: fmt.Sprintf("%s can write %q, and so change the policy.", g.subject(), granted),
						fix:     "Name only the folders that the program needs in write_paths, and keep the policy outside them.",
					}
				}
				b.reportShare(share{tool: t, cause: address, variant: granted, describe: describe})
			}
			if mayHoldAnotherCheckout(granted) {
				b.keepAllowFor(address)
			}
		}
	}
}

func holdsAny(dir string, files []policyFile) bool {
	return slices.ContainsFunc(files, func(file policyFile) bool { return policy.Contains(dir, file.path) })
}

// mayHoldAnotherCheckout reports whether a path is not relative to the policy, and so may hold it on one machine and
// not on another. A lint:allow comment for such a path is never unused, or no text would pass both on a laptop and in CI.
func mayHoldAnotherCheckout(path string) bool {
	return strings.HasPrefix(path, "~") || strings.HasPrefix(path, "/") || filepath.IsAbs(path)
}
