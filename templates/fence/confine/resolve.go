package confine

import (
	"io/fs"
	"path"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Admit checks a call's arguments, and resolves each path in them on the disk. It gives
// up once ended, which is usually the Err method of the call's context, returns an error.
func (r *Reach) Admit(arguments []byte, ended func() error) (*policy.Call, *policy.Refusal) {
	paths := &resolver{reach: r, ended: ended}
	call, refusal := r.rules.Admit(arguments, paths.resolveInTime)
	r.lookAlikes = paths.lookAlikes
	return call, refusal
}

// LookAlikes returns the names on disk that Admit used in place of similar ones that were sent.
func (r *Reach) LookAlikes() []string { return r.lookAlikes }

// resolve resolves and checks one more path while a call runs.
func (r *Reach) resolve(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	paths := &resolver{reach: r, ended: func() error { return nil }}
	p, refusal := paths.resolve(sent, access)
	// The destination of a move or a copy may be a new name that the patterns allow only
	// for a folder. It passes here, since the survey checks each entry again with its real type.
	if access == policy.Relink && p.MayBecomeFolder() {
		return p.AsFolder(), nil
	}
	return p, refusal
}

// resolver resolves the paths of one call. [policy.Reach.Resolve] makes
// the decisions, and the resolver tells it what is on the disk.
type resolver struct {
	reach *Reach
	// ended returns an error once the call is over.
	ended func() error
	// searched has an entry for each folder that was searched for a look-alike, by its
	// host path, so that a call with thousands of paths reads no folder twice.
	searched map[string]namesByPlainForm
	// lookAlikes are the names on disk that were used in place of visibly different ones.
	lookAlikes []string
}

// resolveInTime is resolve, but refuses every path once the call has ended.
// A resolution that was cut short has not seen every link.
func (r *resolver) resolveInTime(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	p, refusal := r.resolve(sent, access)
	if r.ended() != nil {
		return policy.Path{}, &policy.Refusal{
			Reason: policy.ReasonLimit,
			Cause:  "the paths could not be checked in time",
			Next:   "Send fewer at a time.",
		}
	}
	return p, refusal
}

// resolve resolves a path in a folder or in a store, and checks the access.
func (r *resolver) resolve(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	if r.reach.rules.InStore() {
		// Only a store's transaction can tell a folder from a file, so the memory tool checks again there.
		return r.reach.rules.Resolve(sent, access, assumeFolder)
	}
	p, refusal := r.resolveOnDisk(sent, access)
	if refusal != nil {
		return p, refusal
	}
	// The path is allowed, but its place may have been moved or deleted.
	return p, r.reach.File(p).disk().unavailable
}

// resolveOnDisk first tries two shortcuts, since most paths hold neither ".." nor a link.
func (r *resolver) resolveOnDisk(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	if strings.Contains(sent, "..") {
		return r.resolveEachElement(sent, access, r.lookUp)
	}
	p, refusal := r.reach.rules.Resolve(sent, access, assumeFolder)
	if refusal != nil {
		return p, refusal
	}
	file := r.reach.File(p)

	// If the whole path exists and holds no link, it leads where its text says.
	fileType, known := file.disk().typeWithoutLinks(file.relative())
	if known && fileType.IsDir() {
		return p, nil
	}
	if known && p.AsFile().Check(access) == nil {
		return p.AsFile(), nil
	}

	// If that is true of its folder, as for most new files, only the last element has to be looked up.
	parentType, known := file.disk().typeWithoutLinks(path.Dir(file.relative()))
	if known && parentType.IsDir() {
		return r.resolveEachElement(sent, access, r.lookUpExceptParentsOf(p))
	}
	return r.resolveEachElement(sent, access, r.lookUp)
}

// resolveEachElement follows the path one element at a time. It also refuses a FIFO, a
// socket or a device at its end, unless only the name is to be moved or deleted.
func (r *resolver) resolveEachElement(sent string, access policy.Access, lookUp policy.Disk) (policy.Path, *policy.Refusal) {
	var lastType fs.FileMode
	p, refusal := r.reach.rules.Resolve(sent, access, func(element policy.Path) (policy.Found, error) {
		found, err := lookUp(element)
		lastType = found.Type
		return found, err
	})
	if refusal != nil {
		return p, refusal
	}
	if p.Broken() == nil && access != policy.Relink && isSpecial(lastType) {
		return p, p.Refuse(errSpecial.Error())
	}
	return p, nil
}

// lookUpExceptParentsOf returns lookUp for a path whose parents are known to be folders.
// It does not ask the disk about those again.
func (r *resolver) lookUpExceptParentsOf(known policy.Path) policy.Disk {
	return func(p policy.Path) (policy.Found, error) {
		isParent := p.Place() == known.Place() && strings.HasPrefix(known.Relative(), p.Relative()+"/")
		if isParent {
			return policy.Found{Type: fs.ModeDir}, nil
		}
		return r.lookUp(p)
	}
}

// assumeFolder is a [policy.Disk] that finds a folder at every name. Fewer patterns bind
// a folder than a file, so a path that is refused with it is refused whatever is there.
func assumeFolder(policy.Path) (policy.Found, error) { return policy.Found{Type: fs.ModeDir}, nil }
