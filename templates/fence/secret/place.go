package secret

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxLinks is how many links the path of a secret's file may lead through.
const maxLinks = 40

// locate resolves the links in the path of a secret's file, and fails if a tool could read the file or lead
// the path elsewhere. An error completes a sentence that starts with the file.
func (s source) locate(path string) (string, error) {
	resolved, _, err := confine.RealPath(path)
	if err != nil {
		return "", unreadable(err)
	}
	links, err := appendLinks(nil, path)
	if err != nil {
		return "", unreadable(err)
	}
	names := slices.Concat(links, []string{path, resolved})
	holdsName := func(folder string) bool {
		return folder != "" && slices.ContainsFunc(names, func(name string) bool { return policy.Contains(folder, name) })
	}
	for _, place := range s.places {
		isFolder := place.Root.StoreKind() == policy.StoreFolder
		if isFolder && (holdsName(place.Dir) || holdsName(place.Alias)) {
			return "", fmt.Errorf("is inside root %q, where tools could reach it: move it out", place.Root.Name)
		}
	}
	// A tool counts also while it is a stub, so that a change of mode cannot expose the file.
	for i := range s.policy.Tools {
		tool := &s.policy.Tools[i]
		exec := tool.Abilities().Exec
		if exec == nil {
			continue
		}
		const advice = "move it out, or grant less"
		for _, declared := range exec.ReadPaths {
			if granted := s.expand(declared); granted != "" && policy.Contains(granted, resolved) {
				return "", fmt.Errorf("is inside %q, which is in the read_paths of tool %q: %s", declared, tool.Name, advice)
			}
		}
		for _, declared := range exec.WritePaths {
			if holdsName(s.expand(declared)) {
				return "", fmt.Errorf("is inside %q, which is in the write_paths of tool %q: %s", declared, tool.Name, advice)
			}
		}
	}
	return resolved, nil
}

// expand returns the host path that an entry of read_paths or write_paths grants.
// It returns "" for an entry that cannot be resolved, whose tool does not run.
func (s source) expand(declared string) string {
	isComplete := true
	path := os.Expand(declared, func(name string) string {
		value := s.getenv(name)
		isComplete = isComplete && value != ""
		return value
	})
	resolved, _, err := confine.RealPath(s.site.Expand(path))
	if err != nil || !isComplete {
		return ""
	}
	return resolved
}

// appendLinks appends the host path of each link that an absolute path leads through.
func appendLinks(links []string, path string) ([]string, error) {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue // It is no link.
		}
		folder, _, err := confine.RealPath(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		link := filepath.Join(folder, filepath.Base(path))
		if slices.Contains(links, link) {
			continue
		}
		if len(links) == maxLinks {
			return nil, errors.New("too many links")
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(folder, target)
		}
		links, err = appendLinks(append(links, link), filepath.Clean(target))
		if err != nil {
			return nil, err
		}
	}
	return links, nil
}
