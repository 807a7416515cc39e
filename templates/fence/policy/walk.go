package policy

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// maxLinks is Linux's own limit on the links in one path.
const maxLinks = 40

// walk is a resolution under way. Once the disk has failed it goes on by text
// alone, so that a refusal never depends on whether a file exists.
type walk struct {
	Path
	disk Disk
	// links counts those followed so far.
	links int
	// stopped is why the system could not go below the current node, such as that it
	// is missing or is a file. Once it is set, the disk is not asked again.
	stopped error
	// last is what the latest step found.
	last entryKind
	// endsInLink is whether the latest element of the path as sent was a link that was followed.
	endsInLink bool
}

// entryKind is what the disk has at a name.
type entryKind uint8

const (
	folderEntry entryKind = iota
	// noEntry also stands for a name that the disk was not asked about.
	noEntry
	// otherEntry is a file, a link or anything else that is no folder.
	otherEntry
	// hiddenEntry is an otherEntry that is denied, at a name that is allowed for a folder.
	hiddenEntry
)

// advance takes one element of the path as sent. It checks both where the element leads
// and its own name, so a denied name stays denied even if it is a link to a harmless file.
func (w *walk) advance(element string, followLink bool) *Refusal {
	hadDiverged := w.asSent != w.resolved
	linksBefore := w.links
	name, refusal := w.step(element, followLink)
	if refusal != nil {
		return refusal
	}
	w.endsInLink = w.links > linksBefore
	if element != ".." && (hadDiverged || w.endsInLink) {
		w.asSent = w.asSent.child(name)
	} else {
		w.asSent = w.resolved
	}
	return w.reach.checkEnter(w.sent, w.asSent)
}

// step takes one element of a path or of a link's target. It returns the name that the entry has on the disk.
func (w *walk) step(element string, followLink bool) (string, *Refusal) {
	if element == ".." {
		return element, w.stepUp()
	}
	if isWindowsAlias(element) {
		return element, w.reach.refuse(w.sent, "holds a name that Windows may read as another", nil)
	}
	folder := w.resolved
	w.last = noEntry
	if refusal := w.moveTo(folder.child(element)); refusal != nil {
		return element, refusal
	}
	if w.disk == nil || w.stopped != nil {
		return element, nil
	}
	found, err := w.disk(w.Path)
	if found.Name != "" {
		element = found.Name
		if refusal := w.moveTo(folder.child(element)); refusal != nil {
			return element, refusal
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		w.stopped = err
	case err != nil:
		w.fail(err)
	case found.Type.IsDir():
		w.last = folderEntry
	case w.resolved.denied.asFile != nil:
		// A path that goes on from here must fail as it would if nothing were there.
		w.last = hiddenEntry
		w.fail(syscall.ENOENT)
	case found.Type == fs.ModeSymlink && followLink:
		return element, w.follow(folder, filepath.ToSlash(found.Target))
	default:
		w.last = otherEntry
		w.stopped = syscall.ENOTDIR
	}
	return element, nil
}

// stepUp takes a ".." element.
func (w *walk) stepUp() *Refusal {
	w.requireFolder()
	w.last = folderEntry
	// The top of the file system is its own parent.
	if w.resolved.level <= 1 {
		return w.moveTo(w.resolved)
	}
	return w.moveTo(w.resolved.parent)
}

// follow walks the target of a link that is an entry of the folder.
func (w *walk) follow(folder *node, target string) *Refusal {
	w.links++
	if w.links > maxLinks {
		w.fail(syscall.ELOOP)
		return nil
	}
	start := folder
	elements := split(target)
	if isRooted(target) {
		// A link neither enters nor leaves a mount.
		sameMount := func(place *compiledPlace) bool { return place.Root.Mount == folder.owner.Root.Mount }
		start, elements = w.reach.innermost(target, sameMount)
	}
	w.last = folderEntry
	if refusal := w.moveTo(start); refusal != nil {
		return refusal
	}
	for _, element := range elements {
		if _, refusal := w.step(element, true); refusal != nil {
			return refusal
		}
	}
	if namesFolder(target) {
		w.requireFolder()
	}
	return nil
}

// moveTo makes the node the current one, and refuses it if no call may enter it. nil is outside every root.
func (w *walk) moveTo(next *node) *Refusal {
	w.resolved = next
	return w.reach.checkEnter(w.sent, next)
}

// fail records an error with which the system would give up on the whole path.
func (w *walk) fail(err error) {
	w.stopped = err
	w.broken = err
}

// requireFolder marks the path as broken if the current node is missing or is no folder.
func (w *walk) requireFolder() {
	if w.broken == nil {
		w.broken = w.stopped
	}
}

// finish settles whether the path is a folder, and checks the access.
func (w *walk) finish(access Access) (Path, *Refusal) {
	path := w.detached()
	// The rules for both files and folders come first, so that the choice of refusal tells nothing about the disk.
	if refusal := path.AsFolder().Check(access); refusal != nil {
		return path, refusal
	}
	// A trailing slash makes a folder of a missing entry. A hidden entry must get the same verdict.
	path.isFolder = w.last == folderEntry || (w.wantsFolder && w.last != otherEntry)
	if w.endsInLink {
		// The link itself is no folder, even if its target is one.
		if refusal := path.reach.checkAccess(path.sent, path.asSent, false, access); refusal != nil {
			return path, refusal
		}
	}
	refusal := path.Check(access)
	path.mayBecomeFolder = refusal != nil && w.last == noEntry
	return path, refusal
}
