package confine

import (
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Reach is what one tool may use of the roots.
type Reach struct {
	roots *Roots
	rules *policy.Reach
	user  string
	// pinned is nil outside a call. Each use of a root then checks its name again.
	pinned *pinnedDisks
	// listingPermit and treePermit are set by WithPermits.
	listingPermit, treePermit *permit
	// lookAlikes are those that Admit found.
	lookAlikes []string
}

// pinnedDisks are the handles that one call has used, by the folder's name.
type pinnedDisks struct {
	mutex sync.Mutex
	disks map[string]*disk
}

// As returns the reach of one call by one user, for whom a per_user root is the
// folder of that name inside it. The folder may not exist yet.
//
// The result keeps to the folder that it first finds under each root's name, so
// that a call checks and uses the same folder. It must not be kept for another call.
func (r *Reach) As(user string) *Reach {
	call := *r
	call.user = user
	if call.pinned == nil {
		call.pinned = &pinnedDisks{disks: map[string]*disk{}}
	}
	return &call
}

func (r *Reach) disk(place *policy.Place) *disk {
	if r.pinned == nil {
		return r.roots.currentDisk(place)
	}
	r.pinned.mutex.Lock()
	defer r.pinned.mutex.Unlock()
	d := r.pinned.disks[place.Dir]
	if d == nil {
		d = r.roots.currentDisk(place)
		r.pinned.disks[place.Dir] = d
	}
	return d
}

// MissingRoots returns the server's roots that were not there at start-up. They are in no tool's reach, but may appear.
func (r *Reach) MissingRoots() []policy.Place { return r.roots.missing }

// LocalUser is the one user of a server that does not tell callers apart.
const LocalUser = "local"

// Reach returns what the tool may use under the grant.
func (r *Roots) Reach(t *policy.Tool, g policy.Grant) *Reach {
	return &Reach{roots: r, rules: r.layout.Reach(t, g), user: LocalUser}
}

// Folder is the top of one place in a tool's reach.
type Folder struct {
	File
	Root     *policy.Root
	Writable bool
}

// Folders returns the tool's folders, in its order.
func (r *Reach) Folders() []Folder {
	var folders []Folder
	for _, top := range r.rules.Roots() {
		if top.Check(policy.Read) == nil {
			folders = append(folders, Folder{File: r.File(top), Root: top.Place().Root, Writable: top.Check(policy.Write) == nil})
		}
	}
	return folders
}

// Unavailable says why the folder cannot be used in this call, or returns nil.
// If that is because nothing has its name, gone is true.
func (f Folder) Unavailable() (refusal *policy.Refusal, gone bool) {
	d := f.disk()
	return d.unavailable, d.gone
}

// ReadOnlyInside names the roots nested in the folder that the tool may not write.
func (f Folder) ReadOnlyInside() []string { return f.path.ReadOnlyInside() }

// File returns the handle of an admitted path.
func (r *Reach) File(p policy.Path) File { return File{reach: r, path: p} }
