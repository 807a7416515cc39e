// Package offered answers what several packages ask about resources and prompts.
// It also makes up the paths of files that a resource may offer, for the examples of diff and of ceilings.
package offered

import (
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Samples returns paths that the resource's glob matches, the plainest first. The root's own rules may refuse them.
func Samples(resource *policy.Resource) []string {
	pattern, err := policy.ParseGlob(resource.Glob)
	if err != nil {
		return nil
	}
	// A sample leaves out each "**", so a second one has a folder in the place of each.
	deeper := policy.Pattern{Segments: slices.Clone(pattern.Segments)}
	for i, segment := range deeper.Segments {
		if segment == policy.AnyDepth {
			deeper.Segments[i] = "sub"
		}
	}
	var files []string
	for _, p := range []policy.Pattern{pattern, deeper} {
		file, ok := sample.Path(p)
		if !ok {
			continue
		}
		if path.Ext(file) == "" {
			// With an extension, a reader takes the name for that of a file.
			files = append(files, file+".txt")
		}
		files = append(files, file)
	}
	return matching(resource, files)
}

// Near returns paths that the resource's glob matches, and that are made from the given paths of its root.
// Those that it matches as they are come first. For "drafts/a.txt" and the glob "**/*.md", one of the others is "drafts/a.md".
func Near(resource *policy.Resource, files []string) []string {
	all := slices.Clone(files)
	for _, own := range Samples(resource) {
		ownFolder, ownName := path.Split(own)
		for _, file := range files {
			file = strings.TrimSuffix(file, "/")
			if file == "" {
				continue
			}
			variants := []string{
				file,
				strings.TrimSuffix(file, path.Ext(file)) + path.Ext(ownName),
				path.Join(path.Dir(file), ownName),
				file + path.Ext(ownName),
				path.Join(file, ownName),
			}
			for _, variant := range variants {
				all = append(all, variant, ownFolder+variant)
			}
		}
	}
	return matching(resource, all)
}

// matching returns those of the paths that have a URI and match the glob, each once.
func matching(resource *policy.Resource, files []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, file := range files {
		if !seen[file] && resource.URI(file) != "" && resource.Matches(file) {
			kept = append(kept, file)
		}
		seen[file] = true
	}
	return kept
}
