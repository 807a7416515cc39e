package lint

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkPolicyWritable is the one rule that depends on the machine. It takes the
// server to start in the policy's folder, wherever lint is run from.
func checkPolicyWritable(b *build) {
	files := b.review.policyFiles()
	start := policy.Site{Home: b.review.site.Home, Dir: filepath.Dir(files[0])}
	locate := func(path string) string { return followLinks(start.Expand(path)) }
	for i, file := range files {
		// Where the file is a link, replacing the link changes the policy too.
		files[i] = followLinks(file)
		files = append(files, filepath.Join(followLinks(filepath.Dir(file)), filepath.Base(file)))
	}
	probe := newProber(b.Policy, start.Home, locate)
	reported := map[*policy.Root]bool{}
	for _, file := range files {
		root, relative := probe.owner(file)
		if root == nil || reported[root] {
			continue
		}
		open := probe.permits(root.Name, relative, policy.Write)
		for _, t := range b.tools {
			if !reported[root] && t.changes(root.Name) && (open || t.IsCommand()) {
				reported[root] = probe.changes(t, root.Name)
				b.reportIf(reported[root], "root."+root.Name+".protect", "Tool %q can write %q in root %q, and so change the policy.", t.Name, relative, root.Name)
			}
		}
	}
	for _, t := range b.tools {
		if t.Exec == nil {
			continue
		}
		for _, granted := range t.Exec.WritePaths {
			address, folder := "tool."+t.Name+".exec.write_paths", locate(granted)
			if slices.ContainsFunc(files, func(file string) bool { return policy.Contains(folder, file) }) {
				b.report(address, "Tool %q can write %q, and so change the policy.", t.Name, granted)
			}
			b.keepAllow(address, granted)
		}
	}
	for _, root := range b.Policy.Roots {
		if b.anyTool(func(t *liveTool) bool { return t.changes(root.Name) }) {
			b.keepAllow("root."+root.Name+".protect", root.Path)
		}
	}
}

// keepAllow counts a comment as used if the path may hold the policy in another
// checkout. Otherwise no text would pass both on a laptop and in CI.
func (b *build) keepAllow(address, path string) {
	if strings.HasPrefix(path, "~") || strings.HasPrefix(path, "/") || filepath.IsAbs(path) {
		b.review.accept(b.review.rule.id, b.Range(address))
	}
}

// policyFiles returns the absolute names of the policy's files, and of one that would join them if it were made.
func (r *review) policyFiles() []string {
	var files []string
	for _, source := range r.config.Sources {
		name := source.Name
		if !filepath.IsAbs(name) {
			name = filepath.Join(r.site.Dir, name)
		}
		files = append(files, name)
	}
	if dsl.IsPolicyFile(filepath.Base(files[0])) {
		files = append(files, filepath.Join(filepath.Dir(files[0]), "new.policy.hcl"))
	}
	return files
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
