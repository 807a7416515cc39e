package confine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Action is a step as journals and history entries store it. It has all that is needed to take the step back.
//
// A new file, folder, link or copy is a StepPut with no Kept. A move to another device is
// a StepPut and a StepRemove, since a StepMove is taken back by a rename.
type Action struct {
	Kind StepKind `json:"kind"`
	// At is the entry that was changed. For StepMove it is the old name, and To is the new one.
	At Location `json:"at"`
	To Location `json:"to,omitzero"`
	// Left is what StepPut left at At, or StepMove at To.
	Left Fingerprint `json:"left,omitempty"`
	// Kept is what StepPut replaced or StepRemove removed. It is zero if there was nothing.
	Kept Kept `json:"kept,omitzero"`
	// Source is where in a stash StepPut took its entry from. Only a journal needs it.
	Source Location `json:"source,omitzero"`
	// OldMode and Mode are the modes before and after StepChmod.
	OldMode fs.FileMode `json:"old_mode,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
}

// Kept is a file, a link or a tree that has left a root and lies in a stash.
type Kept struct {
	// At has the stash's Dir as its Place, and a name at the top of the stash as its Path.
	At Location `json:"at"`
	// Bytes is the size of its files.
	Bytes int64 `json:"bytes,omitempty"`
	// Digest covers all of its content. It is set only if the stash is inside a root, where others can write.
	Digest Fingerprint `json:"digest,omitempty"`
}

// Location names an entry in a way that outlasts the process.
type Location struct {
	// Place is the Dir of a place, or of a stash.
	Place string
	// User is the user's folder in a per_user root, and is otherwise empty.
	User string
	// Path is slash-separated from there.
	Path string
}

// below returns the location of a slash-separated path inside the folder.
func (l Location) below(relative string) Location {
	l.Path = policy.Join(l.Path, relative)
	return l
}

// split returns the location of the folder that holds the entry, and its name there. For the top that is "." in itself.
func (l Location) split() (Location, string) {
	parent, name := path.Split(l.Path)
	l.Path = strings.TrimSuffix(parent, "/")
	return l, cmp.Or(name, ".")
}

// Location returns where the handle leads.
func (f File) Location() Location {
	place := f.path.Place()
	at := Location{Place: place.Dir, Path: f.path.Relative()}
	if place.Root.PerUser {
		at.User = f.reach.user
	}
	return at
}

// PathAt returns the path of a location, or false if its place is not in reach.
// The path is not checked, so its name must not be shown unless it can be read.
func (r *Reach) PathAt(at Location) (policy.Path, bool) {
	for _, top := range r.rules.Roots() {
		if isFolderRoot(top.Place().Root) && top.Place().Dir == at.Place {
			return pathBelow(top, at.Path), true
		}
	}
	return policy.Path{}, false
}

// pathBelow returns the path of a slash-separated name below top, as it is if no element is a link.
func pathBelow(top policy.Path, relative string) policy.Path {
	if relative == "" {
		return top
	}
	for name := range strings.SplitSeq(relative, "/") {
		top = top.Child(name)
	}
	return top
}

// MarshalJSON writes the three parts as a list. They are escaped, since JSON cannot hold invalid UTF-8.
func (l Location) MarshalJSON() ([]byte, error) {
	return json.Marshal([]string{escapeName(l.Place), escapeName(l.User), escapeName(l.Path)})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (l *Location) UnmarshalJSON(data []byte) error {
	var parts [3]string
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	for i, field := range []*string{&l.Place, &l.User, &l.Path} {
		text, err := url.PathUnescape(parts[i])
		if err != nil {
			return err
		}
		*field = text
	}
	return nil
}

// escapeName writes "%" and each byte that is not valid UTF-8 as a URL would.
func escapeName(name string) string {
	var escaped strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if r == '%' || (r == utf8.RuneError && size == 1) {
			fmt.Fprintf(&escaped, "%%%02X", name[0])
		} else {
			escaped.WriteString(name[:size])
		}
		name = name[size:]
	}
	return escaped.String()
}
