package confine

import (
	"io/fs"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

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

// Admit checks a call's arguments, and resolves its paths on the disk. It gives up once ended returns an error.
func (r *Reach) Admit(arguments []byte, ended func() error) (*policy.Call, *policy.Refusal) {
	return r.rules.Admit(arguments, func(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
		if ended() != nil {
			return policy.Path{}, &policy.Refusal{Reason: policy.ReasonLimit, Cause: "the paths could not be checked in time", Next: "Send fewer at a time."}
		}
		return r.resolve(sent, access)
	})
}

// File returns the handle of an admitted path.
func (r *Reach) File(p policy.Path) File { return File{reach: r, path: p} }

func (r *Reach) resolve(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	if r.rules.InStore() {
		return r.rules.Resolve(sent, access, nil)
	}
	// Most paths hold neither ".." nor a link, and then the text alone decides.
	if !strings.Contains(sent, "..") {
		p, refusal := r.rules.Resolve(sent, access, nil)
		if refusal != nil {
			return p, refusal
		}
		if _, known := r.File(p).disk().plain(r.File(p).relative()); known {
			return p, nil
		}
	}
	var last fs.FileMode
	p, refusal := r.rules.Resolve(sent, access, func(p policy.Path) (policy.Found, error) {
		found, err := r.File(p).disk().look(r.File(p).relative())
		last = found.Type
		return found, err
	})
	if refusal == nil && access != policy.Relink && last&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		refusal = p.Refuse(errSpecial.Error())
	}
	return p, refusal
}
