package confine

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Host holds the settings of this machine that decide which folders the roots are.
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

// Roots holds the open places of a server, and the locks and permits that its calls share.
type Roots struct {
	layout *policy.Layout
	// places are the folders and stores that are served.
	places []policy.Place
	// missing are the folders that could not be opened at start-up.
	missing    []policy.Place
	locks      *locks
	describing bool

	listingPermits permitPool
	treePermits    permitPool

	// mutex guards disks.
	mutex sync.Mutex
	// disks holds the latest disk of each folder, by its host path. It is nil after Close.
	disks map[string]*disk
}

// Open finds the places of the policy's roots, checks them, and opens those that are folders.
// A folder that is missing or cannot be opened is reported to host.Warn and is not served.
// Open fails if that leaves no place to serve.
func Open(p *policy.Policy, host Host) (*Roots, error) {
	if err := checkStoreKinds(p); err != nil {
		return nil, err
	}
	places, err := findPlaces(p, host)
	if err != nil {
		return nil, err
	}
	layout, err := newLayout(host.Site, places)
	if err != nil {
		return nil, err
	}
	if err := checkPrivateFiles(p, host.Site, places); err != nil {
		return nil, err
	}
	if err := checkStoresDiffer(p, host); err != nil {
		return nil, err
	}
	r := &Roots{
		layout:         layout,
		disks:          map[string]*disk{},
		locks:          &locks{},
		listingPermits: make(permitPool, permitsPerPool),
		treePermits:    make(permitPool, permitsPerPool),
		describing:     host.Describing,
	}
	for _, place := range places {
		if err := r.addPlace(place, host); err != nil {
			return nil, errors.Join(fmt.Errorf("root %q: %w", place.Root.Name, err), r.Close())
		}
	}
	if len(places) > 0 && len(r.places) == 0 {
		return nil, noFolderError(places[0].Root)
	}
	return r, nil
}

// newLayout returns the layout of the places, in which no tool can change the server's own binary.
func newLayout(site policy.Site, places []policy.Place) (*policy.Layout, error) {
	layout, err := policy.NewLayout(site.Home, places)
	if err != nil {
		return nil, err
	}
	if site.Binary != "" {
		binary, _, err := RealPath(site.Binary)
		if err != nil {
			return nil, err
		}
		layout.ProtectBinary(binary)
	}
	return layout, nil
}

// addPlace records the place as missing or as served, and opens it if it is a served folder.
func (r *Roots) addPlace(place policy.Place, host Host) error {
	if place.Missing {
		problem := cmp.Or(folderProblem(place.Alias), problemMissing)
		host.warn("root %q is not served: %s %s", place.Root.Name, place.Alias, problem)
		r.missing = append(r.missing, place)
		return nil
	}
	r.places = append(r.places, place)
	if !isFolderRoot(place.Root) {
		return nil
	}
	if host.Describing && folderProblem(place.Dir) == problemMissing {
		return nil // a real start would have made the folder
	}
	d, err := openDisk(place.Dir)
	if err != nil {
		return err
	}
	r.disks[place.Dir] = d
	return nil
}

// checkPrivateFiles fails if the audit log or a SQLite file is inside a root. A deny
// pattern would not be enough, since patterns do not bind a command that writes.
func checkPrivateFiles(p *policy.Policy, site policy.Site, places []policy.Place) error {
	for _, file := range p.PrivateFiles() {
		written := site.Expand(file)
		resolved, _, err := RealPath(written)
		if err != nil {
			return err
		}
		for _, place := range places {
			if !isFolderRoot(place.Root) {
				continue
			}
			if policy.Contains(place.Dir, resolved) || policy.Contains(place.Alias, written) {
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

// Close closes the roots' folders. A call that starts afterwards is refused.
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

// Places returns every place that is served. That includes the stores.
func (r *Roots) Places() []policy.Place { return r.places }

// Layout returns how the roots nest on this machine.
func (r *Roots) Layout() *policy.Layout { return r.layout }
