package confine

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxLookAlikes is how many of a call's look-alikes are kept for its reply.
const maxLookAlikes = 8

// lookUp is the [policy.Disk] of a root in a folder. It finds an entry by its exact name, or else by its look-alike.
func (r *resolver) lookUp(p policy.Path) (policy.Found, error) {
	if err := r.ended(); err != nil {
		return policy.Found{}, err
	}
	file := r.reach.File(p)
	if file.relative() == "" { // the path is the top of a nested root
		return policy.Found{Type: fs.ModeDir}, nil
	}
	if fileType, known := file.disk().typeWithoutLinks(file.relative()); known {
		return policy.Found{Type: fileType}, nil
	}
	parent, name := path.Split(file.relative())
	folder, err := file.disk().openFolder(parent)
	if err != nil {
		return policy.Found{}, err
	}
	defer folder.Close()
	found, err := lookUpExact(folder, name)
	if !errors.Is(err, fs.ErrNotExist) || !mayBeMistyped(name) {
		return found, err
	}
	if r.deniesPlainName(p, name) {
		// The refusal must not depend on whether the denied file exists.
		return policy.Found{Name: plainName(name)}, syscall.ENOENT
	}
	realName, err := r.findLookAlike(folder, policy.Join(p.Place().Dir, parent), name)
	if err != nil {
		return policy.Found{}, err
	}
	found, err = lookUpExact(folder, realName)
	found.Name = realName
	if visibleForm(realName) != visibleForm(name) {
		r.noteLookAlike(realName)
	}
	return found, err
}

// noteLookAlike keeps the name for the call's reply.
func (r *resolver) noteLookAlike(realName string) {
	if !slices.Contains(r.lookAlikes, realName) && len(r.lookAlikes) < maxLookAlikes {
		r.lookAlikes = append(r.lookAlikes, realName)
	}
}

// lookUpExact returns the type of the entry with that very name, and its target if it is a link.
func lookUpExact(folder *os.Root, name string) (policy.Found, error) {
	info, err := folder.Lstat(name)
	if err != nil {
		return policy.Found{}, err
	}
	found := policy.Found{Type: typeOf(info)}
	if found.Type == fs.ModeSymlink {
		found.Target, err = folder.Readlink(name)
	}
	return found, err
}

// deniesPlainName reports whether the path's last element is allowed as it was sent, and denied in its plain form.
// The entry is missing, so it could be a file or a folder, and both are tried.
func (r *resolver) deniesPlainName(p policy.Path, name string) bool {
	plain := plainName(name)
	if plain == name {
		return false
	}
	// The path is still being resolved, so its own Check would judge the folder above it.
	folder := strings.TrimSuffix(p.Absolute(), name)
	isAllowed := func(entry string) bool {
		_, refusal := r.reach.rules.Resolve(folder+entry, policy.Read, nil)
		return refusal == nil
	}
	if isAllowed(name) {
		return !isAllowed(plain)
	}
	return isAllowed(name+"/") && !isAllowed(plain+"/")
}

// findLookAlike returns the name of the only entry that looks like a missing one, or fails with ENOENT.
func (r *resolver) findLookAlike(folder *os.Root, dir, name string) (string, error) {
	names, searched := r.searched[dir]
	if !searched {
		names = r.readNamesByPlainForm(folder)
		if r.searched == nil {
			r.searched = map[string]namesByPlainForm{}
		}
		r.searched[dir] = names
	}
	plain := plainName(name)
	candidates := slices.Clone(names[plain])
	if _, err := folder.Lstat(plain); err == nil {
		candidates = append(candidates, plain)
	}
	if len(candidates) > 1 {
		// A name that cannot be told from this one by sight comes before those that only resemble it.
		seen := visibleForm(name)
		candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return visibleForm(candidate) != seen })
	}
	if len(candidates) != 1 {
		return "", syscall.ENOENT
	}
	return candidates[0], nil
}

// namesByPlainForm are the names in a folder that differ from their plain form, by that form.
type namesByPlainForm map[string][]string

// readNamesByPlainForm reads a folder in batches, so that a huge one takes little memory
// and the call can end meanwhile. It returns nil unless it has read the folder to its end.
func (r *resolver) readNamesByPlainForm(folder *os.Root) namesByPlainForm {
	file, err := folder.Open(".")
	if err != nil {
		return nil
	}
	defer file.Close()
	names := namesByPlainForm{}
	for r.ended() == nil {
		batch, err := file.Readdirnames(checkEvery)
		if errors.Is(err, io.EOF) {
			return names
		}
		if err != nil {
			return nil
		}
		for _, name := range batch {
			if plain := plainName(name); plain != name {
				names[plain] = append(names[plain], name)
			}
		}
	}
	return nil
}
