package policy

import (
	"cmp"
	"fmt"
	"slices"
)

// Path is a resolved name inside a tool's reach.
type Path struct {
	reach *Reach
	// sent is the client's text, which is all that a refusal shows.
	sent string
	// resolved is where the path leads. asSent is the node that its text names.
	// They are the same node unless a link was followed, and the rules of both apply.
	resolved *node
	asSent   *node

	broken      error
	wantsFolder bool
	// isFolder is false for a link, and wherever the kind is not known, since more patterns apply to a file.
	isFolder        bool
	mayBecomeFolder bool
}

// detached returns a copy that does not keep the nodes of the walk alive.
func (p Path) detached() Path {
	sameNode := p.resolved == p.asSent
	p.resolved = p.resolved.detached(p.sent)
	if sameNode {
		p.asSent = p.resolved
	} else {
		p.asSent = p.asSent.detached(p.sent)
	}
	return p
}

// AsFolder returns the path as that of a folder, which it is or is about to be.
func (p Path) AsFolder() Path {
	p.isFolder = true
	return p
}

// AsFile returns the path as that of a file, a link or anything else that is no
// folder. An exception such as "!*/" does not free it.
func (p Path) AsFile() Path {
	p.isFolder = false
	return p
}

// MayBecomeFolder reports whether [Reach.Resolve] refused the path only because it is
// not known to be a folder, and found nothing else there. A folder may be made at it.
func (p Path) MayBecomeFolder() bool { return p.mayBecomeFolder }

// String returns the path as the client sent it.
func (p Path) String() string { return p.sent }

// Place returns the innermost place that holds the path.
func (p Path) Place() *Place { return &p.resolved.owner.Place }

// Relative returns the slash-separated path from its place, which is "" for the
// place itself. It holds no "..", and held no link when it was resolved.
func (p Path) Relative() string { return p.resolved.relative }

// Absolute returns where the path leads, as a client may send it.
func (p Path) Absolute() string {
	if mount := p.Place().Root.Mount; mount != "" {
		return Join(mount, p.resolved.relative)
	}
	return p.resolved.hostPath()
}

// Broken returns the error with which the system would give up on the path, as
// for "missing/../a". A path that is merely not there yet is not broken.
func (p Path) Broken() error { return p.broken }

// WantsFolder reports whether the path was sent with a trailing slash.
func (p Path) WantsFolder() bool { return p.wantsFolder }

// Depth counts the elements below the root, as sent or as resolved, whichever are more.
func (p Path) Depth() int { return max(p.resolved.depth(), p.asSent.depth()) }

// Child returns an entry of the folder. It is not checked, and counts as a file until [Path.AsFolder].
func (p Path) Child(name string) Path {
	child := Path{reach: p.reach, sent: Join(p.sent, name), resolved: p.resolved.child(name), broken: p.broken}
	if p.asSent == p.resolved {
		child.asSent = child.resolved
	} else {
		child.asSent = p.asSent.child(name)
	}
	return child
}

// Check refuses an access that either the name sent or where it leads forbids.
func (p Path) Check(access Access) *Refusal {
	if refusal := p.reach.checkAccess(p.sent, p.resolved, p.isFolder, access); refusal != nil {
		return refusal
	}
	if p.asSent == p.resolved {
		return nil
	}
	return p.reach.checkAccess(p.sent, p.asSent, p.isFolder, access)
}

// CheckEntry is Check for an entry of the tree at p. Its refusal names the
// tree, since the entry may be one whose name is secret.
func (p Path) CheckEntry(entry Path, access Access) *Refusal {
	refusal := entry.Check(access)
	switch {
	case refusal == nil:
		return nil
	case entry.Depth() > MaxDepth:
		return p.Refuse(fmt.Sprintf("would hold something more than %d folders deep", MaxDepth))
	}
	by := &match{rule: refusal.Rule, pattern: refusal.Pattern}
	return p.reach.refuse(p.sent, "holds, or would hold, something that the policy denies or protects", by)
}

// CheckLink refuses to add or remove a link at a name on the way to a protected
// one: with "config" a link, "config/app.yaml" would be a file of another name.
func (p Path) CheckLink() *Refusal {
	if by := cmp.Or(p.resolved.protectedBelow(), p.asSent.protectedBelow()); by != nil {
		return p.reach.refuse(p.sent, "is a link on the way to a protected path", by)
	}
	return nil
}

// CheckSize refuses a file that is larger than its root allows.
func (p Path) CheckSize(size int64) *Refusal {
	root := p.Place().Root
	if root.MaxFileSize == 0 || Size(size) <= root.MaxFileSize {
		return nil
	}
	return &Refusal{
		Reason: ReasonLimit,
		Cause:  fmt.Sprintf("%s would be %d bytes, and the limit is %s", quote(p.sent), size, root.MaxFileSize),
		Next:   "Write less, or split it into several files.",
		Rule:   "root." + root.Name + ".max_file_size",
	}
}

// CheckContent is CheckSize, and also refuses a secret where the root rejects them.
func (p Path) CheckContent(text string) *Refusal {
	if refusal := p.CheckSize(int64(len(text))); refusal != nil {
		return refusal
	}
	root := p.Place().Root
	if !root.RejectSecrets {
		return nil
	}
	kind := findSecret(text)
	if kind == "" {
		return nil
	}
	return &Refusal{
		Reason: ReasonSecret,
		Cause:  fmt.Sprintf("%s would hold %s", quote(p.sent), kind),
		Next:   "Leave the secret out, and note only where it is kept.",
		Rule:   "root." + root.Name + ".reject_secrets",
	}
}

// Hides is [Path.HidesEntry] for an entry that is not known to be a folder.
func (p Path) Hides(name string) bool { return p.HidesEntry(name, false) }

// HidesEntry reports whether listings of the folder must leave the entry out. A link is no folder.
func (p Path) HidesEntry(name string, isFolder bool) bool {
	if len(p.resolved.nested) > 0 || p.asSent != p.resolved {
		entry := p.Child(name)
		entry.isFolder = isFolder
		return entry.Check(Read) != nil
	}
	// In the common case the deny patterns alone decide, and no node has to be made for the entry.
	return p.resolved.denies(Fold(name)).forEntry(isFolder) != nil
}

// Ignores is [Path.IgnoresEntry] for an entry that is not known to be a folder.
func (p Path) Ignores(name string) bool { return p.IgnoresEntry(name, false) }

// IgnoresEntry reports whether trees and searches of the folder skip the entry. A link is no folder.
func (p Path) IgnoresEntry(name string, isFolder bool) bool {
	hasPatterns := slices.ContainsFunc(p.resolved.enclosing, func(place *compiledPlace) bool { return len(place.Root.Ignore) > 0 })
	return hasPatterns && p.resolved.ignores(Fold(name)).forEntry(isFolder) != nil
}

// ReadOnlyInside names the roots nested in the folder that the tool may not write.
func (p Path) ReadOnlyInside() []string {
	var names []string
	for _, place := range p.resolved.nested {
		if !p.reach.writes(place) {
			names = append(names, place.Root.Name)
		}
	}
	return names
}

// Refuse refuses the path for a problem that only the disk can show.
func (p Path) Refuse(problem string) *Refusal { return p.reach.refuse(p.sent, problem, nil) }

// MayHide reports whether anything below the folder can be denied or out of reach.
func (p Path) MayHide() bool {
	denies := func(place *compiledPlace) bool { return len(place.Root.Deny) > 0 }
	return len(p.resolved.nested) > 0 || slices.ContainsFunc(p.resolved.enclosing, denies)
}
