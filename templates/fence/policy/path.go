package policy

import (
	"cmp"
	"fmt"
	"slices"
)

// Path is a resolved name inside a tool's reach.
type Path struct {
	reach *Reach
	shown string
	// at is where the path leads. named is the path as sent, and differs after a link.
	at, named   *spot
	broken      error
	wantsFolder bool
	// isFolder is false for a link, and wherever the kind is not known: a file is bound by more patterns.
	isFolder        bool
	mayBecomeFolder bool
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
func (p Path) String() string { return p.shown }

// Place returns the innermost place that holds the path.
func (p Path) Place() *Place { return &p.at.owner.Place }

// Relative returns the slash-separated path from its place, which is "" for the
// place itself. It holds no "..", and held no link when it was resolved.
func (p Path) Relative() string { return p.at.relative }

// Absolute returns where the path leads, as a client may send it.
func (p Path) Absolute() string {
	if mount := p.Place().Root.Mount; mount != "" {
		return Join(mount, p.at.relative)
	}
	return p.at.hostPath()
}

// Broken returns the error with which the system would give up on the path, as
// for "missing/../a". A path that is merely not there yet is not broken.
func (p Path) Broken() error { return p.broken }

// WantsFolder reports whether the path was sent with a trailing slash.
func (p Path) WantsFolder() bool { return p.wantsFolder }

// Depth counts the elements below the root, as sent or as resolved, whichever are more.
func (p Path) Depth() int { return max(p.at.depth(), p.named.depth()) }

// Child returns an entry of the folder. It is not checked, and counts as a file until [Path.AsFolder].
func (p Path) Child(name string) Path {
	c := Path{reach: p.reach, shown: Join(p.shown, name), at: p.at.child(name), broken: p.broken}
	if c.named = c.at; p.named != p.at {
		c.named = p.named.child(name)
	}
	return c
}

// Check refuses an access that either the name sent or where it leads forbids.
func (p Path) Check(access Access) *Refusal {
	if refusal := p.reach.permit(p.shown, p.at, p.isFolder, access); refusal != nil || p.named == p.at {
		return refusal
	}
	return p.reach.permit(p.shown, p.named, p.isFolder, access)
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
	return p.reach.refuse(p.shown, "holds, or would hold, something that the policy denies or protects",
		&match{refusal.Rule, refusal.Pattern})
}

// CheckLink refuses to add or remove a link at a name on the way to a protected
// one: with "config" a link, "config/app.yaml" would be a file of another name.
func (p Path) CheckLink() *Refusal {
	if by := cmp.Or(p.at.guardsBelow(), p.named.guardsBelow()); by != nil {
		return p.reach.refuse(p.shown, "is a link on the way to a protected path", by)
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
		Cause:  fmt.Sprintf("%s would be %d bytes, and the limit is %s", quote(p.shown), size, root.MaxFileSize),
		Next:   "Write less, or split it into several files.",
		Rule:   "root." + root.Name + ".max_file_size",
	}
}

// CheckContent is CheckSize, and also refuses a secret where the root rejects them.
func (p Path) CheckContent(text string) *Refusal {
	root := p.Place().Root
	if refusal := p.CheckSize(int64(len(text))); refusal != nil || !root.RejectSecrets {
		return refusal
	}
	kind := findSecret(text)
	if kind == "" {
		return nil
	}
	return &Refusal{
		Reason: ReasonSecret,
		Cause:  fmt.Sprintf("%s would hold %s", quote(p.shown), kind),
		Next:   "Leave the secret out, and note only where it is kept.",
		Rule:   "root." + root.Name + ".reject_secrets",
	}
}

// Hides is [Path.HidesEntry] for an entry that is not known to be a folder.
func (p Path) Hides(name string) bool { return p.HidesEntry(name, false) }

// HidesEntry reports whether listings of the folder must leave the entry out. A link is no folder.
func (p Path) HidesEntry(name string, isFolder bool) bool {
	if len(p.at.below) > 0 || p.named != p.at {
		entry := p.Child(name)
		entry.isFolder = isFolder
		return entry.Check(Read) != nil
	}
	return p.at.denies(Fold(name)).of(isFolder) != nil
}

// Ignores is [Path.IgnoresEntry] for an entry that is not known to be a folder.
func (p Path) Ignores(name string) bool { return p.IgnoresEntry(name, false) }

// IgnoresEntry reports whether trees and searches of the folder skip the entry. A link is no folder.
func (p Path) IgnoresEntry(name string, isFolder bool) bool {
	hasPatterns := slices.ContainsFunc(p.at.within, func(a *area) bool { return len(a.Root.Ignore) > 0 })
	return hasPatterns && p.at.ignores(Fold(name)).of(isFolder) != nil
}

// ReadOnlyInside names the roots nested in the folder that the tool may not write.
func (p Path) ReadOnlyInside() []string {
	var names []string
	for _, a := range p.at.below {
		if !p.reach.writes(a) {
			names = append(names, a.Root.Name)
		}
	}
	return names
}

// Refuse refuses the path for a problem that only the disk can show.
func (p Path) Refuse(problem string) *Refusal { return p.reach.refuse(p.shown, problem, nil) }

// MayHide reports whether anything below the folder can be denied or out of reach.
func (p Path) MayHide() bool {
	return len(p.at.below) > 0 || slices.ContainsFunc(p.at.within, func(a *area) bool { return len(a.Root.Deny) > 0 })
}
