// Package confine is the only door to users' files. It opens a policy's roots,
// turns the paths of a call into handles, and does all I/O through the roots'
// directory handles without following a link.
//
// Rules bind names. A hard link or a mount point that already exists inside a
// root is an ordinary entry, wherever its content comes from.
package confine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Host is what the machine that starts a server has to say about its roots.
type Host struct {
	Site   policy.Site
	Getenv func(string) string
	// Folders are those given on the command line.
	Folders []string
	// Warn, if set, is told of each root that is not served.
	Warn func(string)
	// Describing is set for --describe, which must create nothing.
	Describing bool
}

// Roots are the open folders of a server.
type Roots struct {
	layout *policy.Layout
	places []policy.Place
	disks  map[string]*disk
	locks  *locks
}

// Open opens every root. One that is missing, or is no folder that can be opened, is only named, unless all are.
func Open(p *policy.Policy, host Host) (*Roots, error) {
	places, err := findPlaces(p, host)
	if err != nil {
		return nil, err
	}
	r := &Roots{disks: map[string]*disk{}, locks: newLocks()}
	if r.layout, err = policy.NewLayout(host.Site.Home, places); err != nil {
		return nil, err
	}
	if host.Site.Binary != "" {
		binary, _, err := RealPath(host.Site.Binary)
		if err != nil {
			return nil, err
		}
		r.layout.ProtectBinary(binary)
	}
	if err := checkPrivateFiles(p, host.Site, places); err != nil {
		return nil, err
	}
	for _, place := range places {
		if place.Root.Store != nil {
			r.places = append(r.places, place)
			continue
		}
		if place.Missing {
			if host.Warn != nil {
				host.Warn(fmt.Sprintf("root %q is not served: %s %s", place.Root.Name, place.Alias, cmp.Or(unusable(place.Alias), isMissing)))
			}
			continue
		}
		d, err := openDisk(place.Dir)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("root %q: %w", place.Root.Name, err), r.Close())
		}
		r.disks[place.Dir], r.places = d, append(r.places, place)
	}
	if len(places) > 0 && len(r.places) == 0 {
		return nil, noFolderError(places[0].Root)
	}
	return r, nil
}

// checkPrivateFiles allows no such file in a root, even a denied one: patterns do not bind a command that writes.
func checkPrivateFiles(p *policy.Policy, site policy.Site, places []policy.Place) error {
	for _, file := range p.PrivateFiles() {
		resolved, _, err := RealPath(site.Expand(file))
		if err != nil {
			return err
		}
		for _, place := range places {
			if place.Root.Store == nil && (policy.Contains(place.Dir, resolved) || policy.Contains(place.Alias, site.Expand(file))) {
				return fmt.Errorf("%s is inside root %q, where tools could reach it: move it out", file, place.Root.Name)
			}
		}
	}
	return nil
}

func noFolderError(first *policy.Root) error {
	if first.Env != "" {
		return fmt.Errorf("no root exists: create the folder, or set %s to one", first.Env)
	}
	return errors.New("no root exists: create the folder, or set create = true in the policy")
}

// Close releases the roots' handles.
func (r *Roots) Close() error {
	var errs []error
	for _, d := range r.disks {
		errs = append(errs, d.close())
	}
	return errors.Join(errs...)
}

// Folders returns every folder that is served.
func (r *Roots) Folders() []policy.Place { return r.places }

func findPlaces(p *policy.Policy, host Host) ([]policy.Place, error) {
	takesList := slices.ContainsFunc(p.Roots, func(r policy.Root) bool { return r.Env == policy.RootsEnv })
	switch {
	case !takesList && host.Getenv(policy.RootsEnv) != "":
		return nil, fmt.Errorf("%s is set, but no root of this policy has env = %[1]q: unset it", policy.RootsEnv)
	case len(host.Folders) > 0 && (!takesList || len(p.Roots) > 1):
		return nil, fmt.Errorf("folders can be given as arguments only if the policy has one root, with env = %q", policy.RootsEnv)
	case len(host.Folders) > 0 && host.Getenv(policy.RootsEnv) != "":
		return nil, fmt.Errorf("folders are given both as arguments and in %s: use one of the two", policy.RootsEnv)
	}
	var places []policy.Place
	for i := range p.Roots {
		root := &p.Roots[i]
		if root.Store != nil {
			places = append(places, policy.Place{Root: root})
			continue
		}
		folders := foldersOf(root, host)
		if len(folders) > 1 && root.Mount != "" {
			return nil, fmt.Errorf("root %q is mounted, so it takes one folder, not %d", root.Name, len(folders))
		}
		for _, folder := range folders {
			place, err := findPlace(root, folder, host.Site)
			if err != nil {
				return nil, fmt.Errorf("root %q: %w", root.Name, err)
			}
			if !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	return places, nil
}

func foldersOf(root *policy.Root, host Host) []string {
	if len(host.Folders) > 0 {
		return host.Folders
	}
	if root.Env == "" {
		return []string{root.Path}
	}
	if listed := slices.DeleteFunc(filepath.SplitList(host.Getenv(root.Env)), func(f string) bool { return f == "" }); len(listed) > 0 {
		return listed
	}
	return []string{root.Path}
}

func findPlace(root *policy.Root, folder string, site policy.Site) (policy.Place, error) {
	place := policy.Place{Root: root, Alias: site.Expand(folder)}
	if folder == "" {
		return place, errors.New("a folder's name is empty")
	}
	if strings.HasPrefix(folder, "~") && site.Home == "" {
		return place, fmt.Errorf("%s needs a home folder, and none is set", folder)
	}
	if root.Create {
		if err := os.MkdirAll(place.Alias, 0o700); err != nil {
			return place, err
		}
	}
	var err error
	place.Dir, place.Missing, err = RealPath(place.Alias)
	place.Missing = place.Missing || unusable(place.Dir) != ""
	return place, err
}

const isMissing = "does not exist"

// unusable says why a folder cannot be served, or returns "".
func unusable(dir string) string {
	// With "/." the name is opened as a folder, so a FIFO cannot block.
	root, err := os.OpenRoot(dir + "/.")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return isMissing
	case err != nil:
		return "cannot be opened: " + withoutPaths(err).Error()
	}
	root.Close()
	return ""
}

// RealPath resolves the links in as much of an absolute path as exists and may be entered.
func RealPath(path string) (resolved string, missing bool, err error) {
	resolved, err = filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); parent != path && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)) {
		resolved, _, err = RealPath(parent)
		return filepath.Join(resolved, filepath.Base(path)), true, err
	}
	return resolved, false, err
}
