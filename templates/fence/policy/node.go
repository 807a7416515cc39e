package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
)

// TempPrefix starts the name of a file that the server is still writing. No tool sees one.
const TempPrefix = ".fencegen-tmp"

// node is one name inside the layout, with the rules that match it. It need not
// exist on the disk. A node inherits the matches of its parent, because a pattern
// that matches a folder applies to all that the folder holds.
type node struct {
	parent *node
	// level counts the elements of the host path.
	level int
	// cachedKeys is nil until keys is called, since most patterns need only the last name.
	cachedKeys atomic.Pointer[[]string]

	// enclosing are the places that hold the node, the outermost first.
	enclosing []*compiledPlace
	// owner is the innermost of them.
	owner *compiledPlace
	// relative is the path from the owner's folder. It is empty for that folder itself.
	relative string
	// nested are the places somewhere below the node.
	nested []*compiledPlace

	denied    matches
	protected matches
}

// match names the rule of the policy that applies to a node, and its pattern if it has one.
type match struct {
	rule    string
	pattern string
}

// matches holds the rule that applies to a name if it is a folder, and the one that
// applies if it is a file. Either may be nil. They differ only after an exception such
// as "!*/", which frees folders. So where asFolder is set, asFile is set too.
type matches struct {
	asFolder *match
	asFile   *match
}

// alwaysMatches applies a rule that has no pattern to both a folder and a file.
func alwaysMatches(rule string) matches {
	by := &match{rule: rule}
	return matches{asFolder: by, asFile: by}
}

func (m matches) forEntry(isFolder bool) *match {
	if isFolder {
		return m.asFolder
	}
	return m.asFile
}

// inherited returns the matches of a name that is known to be a folder, which are also those of all inside it.
func (m matches) inherited() matches {
	return matches{asFolder: m.asFolder, asFile: m.asFolder}
}

// child returns the node of an entry in the folder n.
func (n *node) child(name string) *node {
	key := Fold(name)
	child := &node{
		parent:    n,
		level:     n.level + 1,
		enclosing: n.enclosing,
		owner:     n.owner,
		relative:  Join(n.relative, name),
		denied:    n.denies(key),
		protected: n.protects(key),
	}
	if child.protected.asFolder == nil && child.isServerBinary() {
		child.protected = alwaysMatches("root." + n.owner.Root.Name)
	}
	for _, place := range n.nested {
		if place.keys[n.level] != key {
			continue
		}
		switch {
		case len(place.keys) > child.level:
			child.nested = append(child.nested, place)
		case child.hostPath() == place.Dir:
			child.becomeTopOf(place)
		default:
			// The name differs from the nested root's only in letter case or Unicode form. Some
			// file systems would open that root's folder, and its own rules would not apply.
			child.denied = alwaysMatches("root." + place.Root.Name + ".path")
		}
	}
	return child
}

// becomeTopOf makes a new node the folder of a nested place.
func (n *node) becomeTopOf(place *compiledPlace) {
	n.enclosing = append(slices.Clip(n.enclosing), place)
	n.owner = place
	n.relative = ""
	// A root is always a folder.
	n.denied = n.denied.inherited()
	n.protected = n.protected.inherited()
}

func (n *node) isServerBinary() bool {
	binary := n.owner.binaryKeys
	return n.level == len(binary) && slices.Equal(n.keys(), binary)
}

// keys returns the folded elements of the host path.
func (n *node) keys() []string {
	if cached := n.cachedKeys.Load(); cached != nil {
		return *cached
	}
	var keys []string
	if n.parent == nil || n.relative == "" {
		keys = slices.Concat(n.owner.keys, split(Fold(n.relative)))
	} else {
		keys = slices.Concat(n.parent.keys(), []string{Fold(path.Base(n.relative))})
	}
	n.cachedKeys.Store(&keys)
	return keys
}

// detached returns a copy that keeps little memory alive, since a call may have thousands
// of paths. It has no parent, and shares its text with the path as sent where it can.
func (n *node) detached(sent string) *node {
	relative := n.relative
	if strings.HasSuffix(sent, relative) {
		relative = sent[len(sent)-len(relative):]
	}
	return &node{
		level:     n.level,
		enclosing: n.enclosing,
		owner:     n.owner,
		relative:  relative,
		nested:    n.nested,
		denied:    n.denied,
		protected: n.protected,
	}
}

// denies returns the deny rules that match an entry of the folder n. key is the entry's folded name.
func (n *node) denies(key string) matches {
	if n.denied.asFolder != nil {
		return n.denied.inherited()
	}
	if strings.HasPrefix(key, TempPrefix) {
		return alwaysMatches("root." + n.owner.Root.Name)
	}
	return n.firstMatches(key, "deny", func(place *compiledPlace) *Patterns { return place.deny })
}

// protects is like denies, for the protect rules.
func (n *node) protects(key string) matches {
	if n.protected.asFolder != nil {
		return n.protected.inherited()
	}
	return n.firstMatches(key, "protect", func(place *compiledPlace) *Patterns { return place.protect })
}

// ignores is like denies, for the ignore rules. They are not inherited, so a search can start inside an ignored folder.
func (n *node) ignores(key string) matches {
	return n.firstMatches(key, "ignore", func(place *compiledPlace) *Patterns { return place.ignore })
}

// firstMatches matches an entry of the folder n against one list of each enclosing root, the outermost first.
func (n *node) firstMatches(key, attribute string, list func(*compiledPlace) *Patterns) matches {
	var found matches
	for _, place := range n.enclosing {
		folder := func() []string { return n.keys()[len(place.keys):] }
		pattern, filesOnly := list(place).matchEntry(folder, key)
		if pattern == nil {
			continue
		}
		by := &match{rule: "root." + place.Root.Name + "." + attribute, pattern: pattern.Text}
		if found.asFile == nil {
			found.asFile = by
		}
		if !filesOnly {
			found.asFolder = by
			break
		}
	}
	return found
}

// protectedBelow finds a protect pattern that names the node on the way to something
// inside it, as "config/app.yaml" names "config". It returns nil if there is none.
func (n *node) protectedBelow() *match {
	for _, place := range n.enclosing {
		if pattern := place.protect.matchBelow(n.keys()[len(place.keys):]); pattern != nil {
			return &match{rule: "root." + place.Root.Name + ".protect", pattern: pattern.Text}
		}
	}
	return nil
}

// depth counts the elements below the owner's folder.
func (n *node) depth() int { return n.level - len(n.owner.keys) }

func (n *node) hostPath() string { return filepath.Join(n.owner.Dir, n.relative) }
