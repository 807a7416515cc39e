package confine

import (
	"io/fs"
	"path"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Admit checks a call's arguments, and resolves its paths on the disk. It gives up once ended returns an error.
func (r *Reach) Admit(arguments []byte, ended func() error) (*policy.Call, *policy.Refusal) {
	f := &finder{reach: r, ended: ended}
	defer func() { r.lookAlikes = f.lookAlikes }()
	return r.rules.Admit(arguments, func(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
		p, refusal := f.find(sent, access)
		// A resolution that was cut short has not seen every link.
		if ended() != nil {
			return policy.Path{}, &policy.Refusal{Reason: policy.ReasonLimit, Cause: "the paths could not be checked in time", Next: "Send fewer at a time."}
		}
		return p, refusal
	})
}

// LookAlikes returns the names on disk that Admit took for others that were sent.
func (r *Reach) LookAlikes() []string { return r.lookAlikes }

// resolve is find for a path that is resolved while a call runs. A name that is
// about to be added may be one that only a folder can have: a move or a copy
// checks each entry again as the kind that it is.
func (r *Reach) resolve(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	f := &finder{reach: r, ended: func() error { return nil }}
	p, refusal := f.find(sent, access)
	if access == policy.Relink && p.MayBecomeFolder() {
		return p.AsFolder(), nil
	}
	return p, refusal
}

// find resolves a path on the disk, or in the store.
func (f *finder) find(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	if f.reach.rules.InStore() {
		// Only a store's transaction can tell a folder from a file, so the memory tool checks the kind there.
		return f.reach.rules.Resolve(sent, access, onlyFolders)
	}
	p, refusal := f.findOnDisk(sent, access)
	if refusal != nil {
		return p, refusal
	}
	return p, f.reach.File(p).disk().unavailable
}

func (f *finder) findOnDisk(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	disk := f.look
	// Most paths hold neither ".." nor a link, and then the text and one look at the disk decide.
	if !strings.Contains(sent, "..") {
		p, refusal := f.reach.rules.Resolve(sent, access, onlyFolders)
		if refusal != nil {
			return p, refusal
		}
		file := f.reach.File(p)
		kind, known := file.disk().plain(file.relative())
		if known && kind.IsDir() {
			return p, nil
		}
		if known && p.AsFile().Check(access) == nil {
			return p.AsFile(), nil
		}
		if kind, known := file.disk().plain(path.Dir(file.relative())); known && kind.IsDir() {
			disk = f.lookPastFoldersOf(p)
		}
	}
	var last fs.FileMode
	p, refusal := f.reach.rules.Resolve(sent, access, func(p policy.Path) (policy.Found, error) {
		found, err := disk(p)
		last = found.Type
		return found, err
	})
	if refusal == nil && p.Broken() == nil && access != policy.Relink && last&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		refusal = p.Refuse(errSpecial.Error())
	}
	return p, refusal
}

// lookPastFoldersOf is look for a path whose folders are known to exist, as those of a new file mostly do.
func (f *finder) lookPastFoldersOf(known policy.Path) policy.Disk {
	return func(p policy.Path) (policy.Found, error) {
		rest, isPrefix := strings.CutPrefix(known.Relative(), p.Relative())
		if isPrefix && strings.HasPrefix(rest, "/") && p.Place() == known.Place() {
			return policy.Found{Type: fs.ModeDir}, nil
		}
		return f.look(p)
	}
}

// onlyFolders is the disk on which the fewest patterns match. What is refused on it is refused on any.
func onlyFolders(policy.Path) (policy.Found, error) { return policy.Found{Type: fs.ModeDir}, nil }
