package policy

import (
	"io/fs"
	"path/filepath"
	"slices"
)

// Disk tells what is at a path, following no link.
type Disk func(Path) (Found, error)

// Found is what a Disk finds.
type Found struct {
	Type fs.FileMode
	// Name is set if the entry's name is an equivalent of the one asked for.
	Name string
	// Target is where a link points.
	Target string
}

// Resolve follows a path as the system would, and refuses at the first step
// that leaves the tool's roots or enters something denied. A nil disk has no links.
//
// An element with more after it, if only a slash, is a folder. The last one is
// what the disk says, and a file if the disk has nothing there or is nil.
func (r *Reach) Resolve(sent string, access Access, disk Disk) (Path, *Refusal) {
	if problem := spellingProblem(sent); problem != "" {
		return Path{}, r.refuse(sent, problem, nil)
	}
	start, elements, refusal := r.checkedStart(sent)
	if refusal != nil {
		return Path{}, refusal
	}
	w := walk{disk: disk, Path: Path{reach: r, sent: sent, resolved: start, asSent: start}}
	w.wantsFolder = namesFolder(filepath.ToSlash(sent))
	for i, element := range elements {
		// A tool that moves, deletes or stages a name acts on a link there, not on its target.
		isLast := i == len(elements)-1
		followLink := !isLast || access.followsLastLink()
		if refusal := w.advance(element, followLink); refusal != nil {
			return Path{}, refusal
		}
	}
	return w.finish(access)
}

// checkedStart returns the node at which the walk begins, and the elements that it has to take.
func (r *Reach) checkedStart(sent string) (*node, []string, *Refusal) {
	slashed := filepath.ToSlash(sent)
	start, elements := r.start(slashed)
	if start == nil && r.inMissingRoot(slashed) {
		return nil, nil, r.refuse(sent, problemMissing, nil)
	}
	if refusal := r.checkEnter(sent, start); refusal != nil {
		return nil, nil, refusal
	}
	if sibling, rest := r.sibling(start, elements); sibling != nil {
		start = sibling
		elements = rest
	}
	if start.owner.isMounted() && slices.Contains(elements, "..") {
		return nil, nil, r.refuse(sent, `holds ".."`, &match{rule: "root." + start.owner.Root.Name + ".mount"})
	}
	return start, elements, nil
}
