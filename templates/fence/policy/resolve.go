package policy

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxLinks is Linux's own limit on the links in one path.
const maxLinks = 40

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
	if problem := misspelt(sent); problem != "" {
		return Path{}, r.refuse(sent, problem, nil)
	}
	slashed := filepath.ToSlash(sent)
	start, elements := r.start(slashed)
	if start == nil && r.inMissingRoot(slashed) {
		return Path{}, r.refuse(sent, wasMissing, nil)
	}
	if refusal := r.enter(sent, start); refusal != nil {
		return Path{}, refusal
	}
	if sibling, rest := r.sibling(start, elements); sibling != nil {
		start, elements = sibling, rest
	}
	if start.owner.Root.Mount != "" && slices.Contains(elements, "..") {
		return Path{}, r.refuse(sent, `holds ".."`, &match{rule: "root." + start.owner.Root.Name + ".mount"})
	}
	w := walk{disk: disk, Path: Path{reach: r, shown: sent, at: start, named: start}}
	w.wantsFolder = namesFolder(slashed)
	for i, element := range elements {
		before := w.at
		linksBefore := w.links
		name, refusal := w.step(element, i < len(elements)-1 || access != Relink)
		if refusal != nil {
			return Path{}, refusal
		}
		w.namesLink = w.links > linksBefore
		// The name sent is bound too, even where a link leads it to a harmless file.
		if element == ".." || !w.namesLink && w.named == before {
			w.named = w.at
		} else {
			w.named = w.named.child(name)
		}
		if refusal := r.enter(sent, w.named); refusal != nil {
			return Path{}, refusal
		}
	}
	return w.finish(access)
}

// finish settles whether the path is a folder, and checks the access.
func (w *walk) finish(access Access) (Path, *Refusal) {
	p := w.detached()
	// What binds every kind comes first, so that the choice of refusal tells nothing about the disk.
	if refusal := p.AsFolder().Check(access); refusal != nil {
		return p, refusal
	}
	// A hidden entry gets the same verdict as a missing one.
	p.isFolder = w.last == folderEntry || w.wantsFolder && w.last != otherEntry
	if w.namesLink {
		if refusal := p.reach.permit(p.shown, p.named, false, access); refusal != nil {
			return p, refusal
		}
	}
	refusal := p.Check(access)
	p.mayBecomeFolder = refusal != nil && w.last == noEntry
	return p, refusal
}

func (p Path) detached() Path {
	sameSpot := p.at == p.named
	p.at = p.at.detached(p.shown)
	if sameSpot {
		p.named = p.at
	} else {
		p.named = p.named.detached(p.shown)
	}
	return p
}

func namesFolder(path string) bool {
	return strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")
}

// walk is a resolution under way. Once the disk has failed it goes on by text
// alone, so that a refusal never depends on whether a file exists.
type walk struct {
	Path
	disk  Disk
	links int
	// dead is why the system could go no further from here.
	dead error
	// last is what the latest step found.
	last entryKind
	// namesLink is whether the latest element of the path as sent was a link that was followed.
	namesLink bool
}

// entryKind is what the disk has at a name.
type entryKind uint8

const (
	folderEntry entryKind = iota
	// noEntry also stands for a name that the disk was not asked about.
	noEntry
	// otherEntry is a file, a link or anything else that is no folder.
	otherEntry
	// hiddenEntry is an otherEntry that is denied, at a name that is open to a folder.
	hiddenEntry
)

// step takes one element of a path. It returns the name that the entry really has.
func (w *walk) step(element string, follow bool) (string, *Refusal) {
	if element == ".." {
		return element, w.stepUp()
	}
	if isWindowsAlias(element) {
		return element, w.reach.refuse(w.shown, "holds a name that Windows may read as another", nil)
	}
	folder := w.at
	w.at = folder.child(element)
	w.last = noEntry
	if refusal := w.reach.enter(w.shown, w.at); refusal != nil || w.disk == nil || w.dead != nil {
		return element, refusal
	}
	found, err := w.disk(w.Path)
	if found.Name != "" {
		element = found.Name
		w.at = folder.child(element)
		if refusal := w.reach.enter(w.shown, w.at); refusal != nil {
			return element, refusal
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		w.dead = err
	case err != nil:
		w.dead, w.broken = err, err
	case found.Type.IsDir():
		w.last = folderEntry
	case w.at.denied.asFile != nil:
		// A path that goes on from here must fail as it would if nothing were there.
		w.last = hiddenEntry
		w.dead, w.broken = syscall.ENOENT, syscall.ENOENT
	case found.Type == fs.ModeSymlink && follow:
		return element, w.follow(folder, filepath.ToSlash(found.Target))
	default:
		w.last = otherEntry
		w.dead = syscall.ENOTDIR
	}
	return element, nil
}

func (w *walk) stepUp() *Refusal {
	if w.broken == nil {
		w.broken = w.dead
	}
	if w.at.level > 1 { // the top of the file system is its own parent
		w.at = w.at.parent
	}
	w.last = folderEntry
	return w.reach.enter(w.shown, w.at)
}

func (w *walk) follow(folder *spot, target string) *Refusal {
	if w.links++; w.links > maxLinks {
		w.dead, w.broken = syscall.ELOOP, syscall.ELOOP
		return nil
	}
	elements := split(target)
	w.at = folder
	w.last = folderEntry
	if isRooted(target) {
		// A link neither enters nor leaves a mount.
		w.at, elements = w.reach.innermost(target, func(a *area) bool { return a.Root.Mount == folder.owner.Root.Mount })
	}
	if refusal := w.reach.enter(w.shown, w.at); refusal != nil {
		return refusal
	}
	for _, element := range elements {
		if _, refusal := w.step(element, true); refusal != nil {
			return refusal
		}
	}
	if namesFolder(target) && w.broken == nil {
		w.broken = w.dead
	}
	return nil
}
