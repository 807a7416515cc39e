package generator

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Drift is how a file on the disk differs from what the policy gives.
type Drift string

// The kinds of drift.
const (
	// Missing files are to be created.
	Missing Drift = "missing"
	// Outdated files were generated from another policy or by another generator.
	// A file is also called outdated if nothing shows whether it was edited.
	Outdated Drift = "outdated"
	// Edited files were generated, and changed since.
	Edited Drift = "edited"
	// Stale files were generated, and no longer are.
	Stale Drift = "stale"
	// Foreign files are in the way of generated ones, and are not marked as generated.
	Foreign Drift = "foreign"
)

// comparison finds the drift of an output folder.
type comparison struct {
	// before is the manifest that the folder has.
	before manifest
	// want is what the policy gives.
	want Files
	// have is what the folder holds of the files that are wanted or are in its manifest.
	have Files
}

func compareFolder(dir string, before manifest, want Files) (*comparison, error) {
	c := &comparison{before: before, want: maps.Clone(want), have: Files{}}
	names := slices.Collect(maps.Keys(want))
	for name := range before.Files {
		if want[name] == nil {
			names = append(names, name)
		}
	}
	for _, name := range names {
		content, err := readEntry(dir, name)
		if err != nil {
			return nil, err
		}
		c.have[name] = content
		// A server works without its attributes, so the user's own file takes their place.
		if path.Base(name) == attributesFile && content != nil && !isGenerated(content) {
			delete(c.want, name)
		}
	}
	return c, nil
}

// readEntry returns a file's content. It returns nil if there is no such
// entry, and empty content for one that is not a regular file.
func readEntry(dir, name string) ([]byte, error) {
	hostPath := filepath.Join(dir, name)
	info, err := os.Lstat(hostPath)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return []byte{}, nil
	}
	return os.ReadFile(hostPath)
}

// changes returns the files to write, and then those to remove.
func (c *comparison) changes() []Change {
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(c.want)) {
		if !c.isCurrent(name) {
			changes = append(changes, Change{Path: name, Drift: c.drift(name), content: c.want[name]})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.before.Files)) {
		if c.want[name] == nil && isGenerated(c.have[name]) {
			changes = append(changes, Change{Path: name, Drift: Stale})
		}
	}
	return changes
}

func (c *comparison) isCurrent(name string) bool {
	return bytes.Equal(toLF(c.have[name]), c.want[name])
}

// drift says why a wanted file is not current.
func (c *comparison) drift(name string) Drift {
	switch {
	case c.have[name] == nil:
		return Missing
	case !isGenerated(c.have[name]):
		return Foreign
	case c.wasEdited(name):
		return Edited
	}
	return Outdated
}

// wasEdited reports whether something shows that a file which is not current was changed after it was generated.
func (c *comparison) wasEdited(name string) bool {
	if recorded := c.before.Files[name]; recorded != "" {
		return digest(c.have[name]) != recorded
	}
	if c.before.Generator != Version {
		return false
	}
	// The file has no digest. But if other files that hold all of its
	// inputs are current, then no change to the policy explains the difference.
	siblingIsCurrent := func(base string) bool { return c.isCurrent(path.Join(path.Dir(name), base)) }
	switch path.Base(name) {
	case mainFile, callsFile:
		return siblingIsCurrent(policyFile)
	case policyFile:
		samePolicy := c.isCurrent(pageFile) && siblingIsCurrent(mainFile) && siblingIsCurrent(suiteName)
		// Those files do not show where the policy states a list, in a tool or in a local, and this one does.
		return samePolicy && withoutToolLists(c.have[name]) != withoutToolLists(c.want[name])
	}
	return false
}
