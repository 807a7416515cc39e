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

// finder resolves the paths of one call.
type finder struct {
	reach *Reach
	// ended returns an error once the call is over.
	ended func() error
	// typeset has an entry for each folder that was searched for a look-alike, by its
	// host path, so that a call with thousands of paths reads no folder twice.
	typeset map[string]typesetNames
	// lookAlikes are the real names that were taken for others, and are worth naming in a reply.
	lookAlikes []string
}

// look is the [policy.Disk] of a root on disk. It finds an entry by its exact name, or else by its look-alike.
func (f *finder) look(p policy.Path) (policy.Found, error) {
	if err := f.ended(); err != nil {
		return policy.Found{}, err
	}
	file := f.reach.File(p)
	if file.relative() == "" { // a path has entered a nested root
		return policy.Found{Type: fs.ModeDir}, nil
	}
	if kind, known := file.disk().plain(file.relative()); known {
		return policy.Found{Type: kind}, nil
	}
	parent, name := path.Split(file.relative())
	folder, err := file.disk().descend(parent, 0)
	if err != nil {
		return policy.Found{}, err
	}
	defer folder.Close()
	found, err := lookIn(folder, name)
	if !errors.Is(err, fs.ErrNotExist) || !mayBeMistyped(name) {
		return found, err
	}
	if f.deniesPlainName(p, name) {
		// The refusal must not depend on whether the denied file exists.
		return policy.Found{Name: plainName(name)}, syscall.ENOENT
	}
	realName, err := f.lookAlike(folder, policy.Join(p.Place().Dir, parent), name)
	if err != nil {
		return policy.Found{}, err
	}
	found, err = lookIn(folder, realName)
	found.Name = realName
	if asSeen(realName) != asSeen(name) {
		f.noteLookAlike(realName)
	}
	return found, err
}

func (f *finder) noteLookAlike(realName string) {
	if !slices.Contains(f.lookAlikes, realName) && len(f.lookAlikes) < maxLookAlikes {
		f.lookAlikes = append(f.lookAlikes, realName)
	}
}

func lookIn(folder *os.Root, name string) (policy.Found, error) {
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

// deniesPlainName reports whether the path's last element is open as it was sent, and denied in its plain form.
func (f *finder) deniesPlainName(p policy.Path, name string) bool {
	plain := plainName(name)
	if plain == name || p.AsFile().Check(policy.Read) != nil {
		return false
	}
	_, refusal := f.reach.rules.Resolve(strings.TrimSuffix(p.Absolute(), name)+plain, policy.Read, nil)
	return refusal != nil
}

// lookAlike returns the name of the only entry that looks like a missing one, or fails with ENOENT.
func (f *finder) lookAlike(folder *os.Root, hostPath, name string) (string, error) {
	names, read := f.typeset[hostPath]
	if !read {
		names = f.readTypesetNames(folder)
		if f.typeset == nil {
			f.typeset = map[string]typesetNames{}
		}
		f.typeset[hostPath] = names
	}
	plain := plainName(name)
	candidates := slices.Clone(names[plain])
	if _, err := folder.Lstat(plain); err == nil {
		candidates = append(candidates, plain)
	}
	if len(candidates) > 1 {
		// A name that cannot be told from this one by sight comes before those that only resemble it.
		seen := asSeen(name)
		candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return asSeen(candidate) != seen })
	}
	if len(candidates) != 1 {
		return "", syscall.ENOENT
	}
	return candidates[0], nil
}

// typesetNames are the names in a folder that differ from their plain form, by that form.
type typesetNames map[string][]string

// readTypesetNames reads a folder in pieces, so that a huge one takes little memory
// and the call can end meanwhile. One that cannot be read to its end offers no look-alike.
func (f *finder) readTypesetNames(folder *os.Root) typesetNames {
	handle, err := folder.Open(".")
	if err != nil {
		return nil
	}
	defer handle.Close()
	names := typesetNames{}
	for f.ended() == nil {
		piece, err := handle.Readdirnames(checkEvery)
		if errors.Is(err, io.EOF) {
			return names
		}
		if err != nil {
			return nil
		}
		for _, name := range piece {
			if plain := plainName(name); plain != name {
				names[plain] = append(names[plain], name)
			}
		}
	}
	return nil
}
