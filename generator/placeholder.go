package generator

import (
	"errors"
	"io/fs"
	"os"
	"path"
)

// "go generate ./..." lists a module's Go files before it runs fencegen, and fails if it then cannot
// open one. An upgrade must not fail for that reason. So under go generate, a file that a package of
// the runtime no longer has is replaced by a placeholder, which Go does not list the next time.
//
// A placeholder is not drift, or a second run would have something to do.
// It is removed by the next run that has other changes to make.

const placeholder = goMarker + `

//go:build ignore

// This file is no longer part of the runtime. Delete it, or fencegen will with its next change.
package placeholder
`

// underGoGenerate reports whether go generate started this process. It sets this variable for its commands.
func underGoGenerate() bool {
	return os.Getenv("GOFILE") != ""
}

// planPlaceholders removes the placeholders of earlier runs if the plan changes anything,
// and gives stale files new ones where go generate needs them.
func (p *Plan) planPlaceholders(want Files) error {
	if len(p.Changes) == 0 {
		return nil
	}
	keptFolders := map[string]bool{}
	for name := range want {
		keptFolders[path.Dir(name)] = true
	}
	changed := map[string]bool{}
	for i := range p.Changes {
		change := &p.Changes[i]
		changed[change.Path] = true
		isRuntimeCode := inRuntimeFolder(change.Path) && path.Ext(change.Path) == ".go"
		if change.Drift == Stale && isRuntimeCode && keptFolders[path.Dir(change.Path)] && underGoGenerate() {
			change.content = []byte(placeholder)
		}
	}

	found, err := findPlaceholders(p.Dir)
	if err != nil {
		return err
	}
	for _, name := range found {
		if !changed[name] {
			p.Changes = append(p.Changes, Change{Path: name, Drift: Stale})
		}
	}
	return nil
}

// findPlaceholders knows them by their content, since the manifest does not list them.
func findPlaceholders(dir string) ([]string, error) {
	var found []string
	err := fs.WalkDir(os.DirFS(dir), runtimeFolder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".go" {
			return err
		}
		content, err := readEntry(dir, name)
		if string(toLF(content)) == placeholder {
			found = append(found, name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return found, err
}
