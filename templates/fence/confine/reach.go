package confine

import "github.com/fencegen/fencegen/templates/fence/policy"

// Reach is what one tool may use of the roots.
type Reach struct {
	roots *Roots
	rules *policy.Reach
	user  string
}

// As returns the reach of one user, for whom a per_user root is the folder of
// that name inside it. The folder may not exist yet.
func (r *Reach) As(user string) *Reach {
	if user == r.user {
		return r
	}
	return &Reach{roots: r.roots, rules: r.rules, user: user}
}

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
			folders = append(folders, Folder{r.File(top), top.Place().Root, top.Check(policy.Write) == nil})
		}
	}
	return folders
}

// ReadOnlyInside names the roots nested in the folder that the tool may not write.
func (f Folder) ReadOnlyInside() []string { return f.path.ReadOnlyInside() }

// File returns the handle of an admitted path.
func (r *Reach) File(p policy.Path) File { return File{reach: r, path: p} }
