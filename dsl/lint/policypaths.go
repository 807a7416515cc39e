package lint

// This file lists the places on this machine at which a change would change the policy.

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/links"
)

// policyFile is a file that is read with the policy, one that would be if it were made, or a link on the way to either.
type policyFile struct {
	// path is absolute, and has no link before its last element.
	path string
	kind policyFileKind
}

type policyFileKind int

const (
	// ownFile is one of the policy's own files, or its lock.
	ownFile policyFileKind = iota
	// inImportedFolder is a *.hcl file of an imported folder.
	inImportedFolder
	// behindImport is a link on the way to an imported file, or the file that such a link leads to.
	behindImport
)

// pattern returns one that matches the file, and the others that would be read with it. relative is the file's path from its root.
func (f policyFile) pattern(relative string) string {
	switch {
	case f.kind == inImportedFolder:
		return path.Join("/", escapeGlob.Replace(path.Dir(relative)), "*.hcl")
	case f.kind == behindImport:
		return "/" + escapeGlob.Replace(relative)
	case strings.HasSuffix(f.path, ".policy.hcl"):
		return "*.policy.hcl"
	}
	return escapeGlob.Replace(filepath.Base(f.path))
}

// policyFiles returns the host paths of the policy's own files, of one that would join them if it were made, and of its lock.
func (r *review) policyFiles() []string {
	var files []string
	for _, source := range r.config.Sources {
		if source.Import == "" {
			files = append(files, hostPath(r.site.Dir, source.Name))
		}
	}
	if dsl.IsPolicyFile(filepath.Base(files[0])) {
		files = append(files, filepath.Join(filepath.Dir(files[0]), "new.policy.hcl"))
	}
	// The lock chooses the descriptions that the model reads, and the parameters that it may send. Without an upstream it is ignored.
	if len(r.blocksOfType("upstream")) > 0 {
		files = append(files, hostPath(r.site.Dir, r.config.LockName))
	}
	return files
}

func hostPath(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// ownFiles returns where each file really is, and then where its name is.
// Those differ if the file is a link, and to replace either one changes the policy.
func ownFiles(named []string) []policyFile {
	var targets, names []policyFile
	for _, file := range named {
		targets = append(targets, policyFile{path: links.Follow(file), kind: ownFile})
		names = append(names, policyFile{path: links.FollowToName(file), kind: ownFile})
	}
	return slices.Concat(targets, names)
}

// importedFiles returns the files of each import, one that would join them if it were made, and the links that lead to them.
func (r *review) importedFiles() []policyFile {
	// The name of an imported file often starts with "..", which the system takes from where the folder really is.
	dir := links.Follow(r.site.Dir)
	var files, joining, behind []policyFile
	for _, source := range r.config.Sources {
		if source.Import == "" {
			continue
		}
		name := hostPath(dir, source.Name)
		own := links.FollowToName(name)
		files = append(files, policyFile{path: own, kind: inImportedFolder})
		joining = append(joining, policyFile{path: filepath.Join(filepath.Dir(own), "new.hcl"), kind: inImportedFolder})
		for _, step := range append(linksTo(name), links.Follow(name)) {
			if step != own {
				behind = append(behind, policyFile{path: step, kind: behindImport})
			}
		}
	}
	return slices.Concat(files, slices.Compact(joining), slices.Compact(behind))
}

// linksTo returns where each link is that the system follows to open an absolute path.
// [filepath.EvalSymlinks] tells only where they end.
func linksTo(name string) []string {
	// mostLinks ends a loop of links. Systems give up sooner.
	const mostLinks = 255
	var found []string
	reached, rest := splitVolume(name)
	for len(rest) > 0 && len(found) < mostLinks {
		next := filepath.Join(reached, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			reached = next
			continue
		}
		found = append(found, next)
		top, elements := splitVolume(target)
		if filepath.IsAbs(target) {
			reached = top
		}
		rest = append(elements, rest...)
	}
	return found
}

// splitVolume returns the top folder of a path's volume, and the elements of the path after the volume.
func splitVolume(name string) (top string, elements []string) {
	volume := filepath.VolumeName(name)
	return volume + string(filepath.Separator), splitPath(name[len(volume):])
}
