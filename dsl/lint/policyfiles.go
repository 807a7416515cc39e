package lint

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkPolicyWritable is the one rule that depends on the machine. It takes the
// server to start in the policy's folder, wherever lint is run from.
func checkPolicyWritable(b *build) {
	named := b.review.policyFiles()
	site := policy.Site{Home: b.review.site.Home, Dir: filepath.Dir(named[0])}
	locate := func(path string) string { return followLinks(site.Expand(path)) }
	files := targetsAndLinks(named)
	checkPolicyInRoots(b, newProber(b.Policy, site.Home, locate), files)
	checkPolicyInWritePaths(b, locate, files)
}

// checkPolicyInRoots reports each root in which a tool can change one of the files, once.
func checkPolicyInRoots(b *build, probe prober, files []string) {
	reported := map[*policy.Root]bool{}
	for _, file := range files {
		root, relative := probe.innermostRoot(file)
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
					fix:     adviseOnPolicyFiles(g, files),
				}
			}
			b.reportShare(share{tool: t, cause: address, variant: relative, describe: describe})
			reported[root] = true
		}
	}
	for _, root := range b.Policy.Roots {
		isWritten := b.anyTool(func(t *liveTool) bool { return t.isGrantedWrite(root.Name) })
		if isWritten && mayHoldAnotherCheckout(root.Path) {
			b.keepAllowFor("root." + root.Name + ".protect")
		}
	}
}

// adviseOnPolicyFiles names the policy's own files, since those need not have the usual names.
func adviseOnPolicyFiles(g group, files []string) string {
	const move = "Keep the policy outside what tools write."
	if unstaged := g.where(func(s share) bool { return s.tool.mayRunUnstaged() }); len(unstaged) > 0 {
		return fmt.Sprintf("%s No pattern can protect it from %s outside a named sandbox.", move, unstaged.tools())
	}
	var patterns []string
	for _, file := range files {
		pattern := escapeGlob.Replace(filepath.Base(file))
		if strings.HasSuffix(pattern, ".policy.hcl") {
			pattern = "*.policy.hcl"
		}
		patterns = appendNew(patterns, pattern)
	}
	return fmt.Sprintf("%s Or add %s to the root's protect.", move, quotedUpTo(len(patterns), patterns))
}

// checkPolicyInWritePaths reports each of a command's write_paths that holds one of the files.
func checkPolicyInWritePaths(b *build, locate func(string) string, files []string) {
	for _, t := range b.tools {
		if !t.isCommand() {
			continue
		}
		for _, granted := range t.can.Exec.WritePaths {
			address := b.GrantAddress(t.Tool, "write_paths", granted)
			dir := locate(granted)
			if slices.ContainsFunc(files, func(file string) bool { return policy.Contains(dir, file) }) {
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

// mayHoldAnotherCheckout reports whether a path is not relative to the policy, and so may hold it on one machine and
// not on another. A lint:allow comment for such a path is never unused, or no text would pass both on a laptop and in CI.
func mayHoldAnotherCheckout(path string) bool {
	return strings.HasPrefix(path, "~") || strings.HasPrefix(path, "/") || filepath.IsAbs(path)
}

// policyFiles returns the host paths of the policy's files, of one that would join them if it were made, and of its lock.
func (r *review) policyFiles() []string {
	var files []string
	for _, source := range r.config.Sources {
		files = append(files, r.hostPath(source.Name))
	}
	if dsl.IsPolicyFile(filepath.Base(files[0])) {
		files = append(files, filepath.Join(filepath.Dir(files[0]), "new.policy.hcl"))
	}
	if len(r.blocksOfType("upstream")) > 0 {
		// The lock chooses the descriptions that the model reads, and the parameters that it may send.
		files = append(files, r.hostPath(r.config.LockName))
	}
	return files
}

func (r *review) hostPath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.site.Dir, name)
}

// targetsAndLinks returns where each file really is, and then where its name is.
// Those differ if the file is a link, and to replace either one changes the policy.
func targetsAndLinks(files []string) []string {
	var targets, links []string
	for _, file := range files {
		targets = append(targets, followLinks(file))
		links = append(links, filepath.Join(followLinks(filepath.Dir(file)), filepath.Base(file)))
	}
	return slices.Concat(targets, links)
}

// followLinks resolves as much of an absolute path as exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}
