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
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Host is what the machine that starts a server has to say about its roots.
type Host struct {
	Site   policy.Site
	Getenv func(string) string
	// Folders are those given on the command line.
	Folders []string
	// Warn, if set, is told of each root that is not served, or that is probably not the folder that was meant.
	Warn func(string)
	// Describing is set for --describe, which must create nothing.
	Describing bool
}

func (h Host) warn(format string, args ...any) {
	if h.Warn != nil {
		h.Warn(fmt.Sprintf(format, args...))
	}
}

// Roots are the open folders of a server.
type Roots struct {
	layout *policy.Layout
	// places are served. missing are those that could not be opened at start-up.
	places, missing []policy.Place
	locks           *locks
	describing      bool

	listingPermits, treePermits permits

	mutex sync.Mutex
	// disks holds the latest handle of each folder, by its name. It is nil after Close.
	disks map[string]*disk
}

// Open opens every root. One that is missing, or is no folder that can be opened, is only named, unless all are.
func Open(p *policy.Policy, host Host) (*Roots, error) {
	places, err := findPlaces(p, host)
	if err != nil {
		return nil, err
	}
	r := &Roots{
		disks:          map[string]*disk{},
		locks:          &locks{},
		listingPermits: make(permits, permitsPerKind),
		treePermits:    make(permits, permitsPerKind),
		describing:     host.Describing,
	}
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
	if err := checkStoresDiffer(p, host); err != nil {
		return nil, err
	}
	for _, place := range places {
		if place.Missing {
			host.warn("root %q is not served: %s %s", place.Root.Name, place.Alias, cmp.Or(unusable(place.Alias), isMissing))
			r.missing = append(r.missing, place)
			continue
		}
		r.places = append(r.places, place)
		if place.Root.Store != nil || host.Describing && unusable(place.Dir) == isMissing {
			continue
		}
		d, err := openDisk(place.Dir)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("root %q: %w", place.Root.Name, err), r.Close())
		}
		r.disks[place.Dir] = d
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
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var errs []error
	for _, d := range r.disks {
		errs = append(errs, d.close())
	}
	r.disks = nil
	return errors.Join(errs...)
}

// Folders returns every folder that is served.
func (r *Roots) Folders() []policy.Place { return r.places }
