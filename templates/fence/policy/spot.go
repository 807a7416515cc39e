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

// spot is one name inside the layout, with the rules that bind it. What matches
// a folder binds all that it holds, so matches are handed down.
type spot struct {
	parent *spot
	// level counts the elements of the absolute path.
	level int
	// knownKeys is nil until keys is called: most patterns need only the last name.
	knownKeys atomic.Pointer[[]string]
	// owner is the innermost of the areas that the spot is within, and relative
	// is the path from it: empty for the root itself.
	owner    *area
	relative string
	within   []*area
	// below are the areas nested somewhere inside the spot.
	below             []*area
	denied, protected binding
}

// binding is what one kind of rule says of a name. A pattern such as "!*/" frees
// only folders, so whatever binds a folder also binds a file of the same name.
type binding struct{ asFolder, asFile *match }

func bindAnyKind(rule string) binding {
	by := &match{rule: rule}
	return binding{asFolder: by, asFile: by}
}

func (b binding) of(isFolder bool) *match {
	if isFolder {
		return b.asFolder
	}
	return b.asFile
}

// ofFolder returns what binds a folder of this name, and so all that it holds.
func (b binding) ofFolder() binding { return binding{asFolder: b.asFolder, asFile: b.asFolder} }

// match is the part of the policy that binds a spot.
type match struct{ rule, pattern string }

func (s *spot) child(name string) *spot {
	key := Fold(name)
	c := &spot{
		parent:    s,
		level:     s.level + 1,
		owner:     s.owner,
		relative:  Join(s.relative, name),
		within:    s.within,
		denied:    s.denies(key),
		protected: s.protects(key),
	}
	if c.protected.asFolder == nil && c.level == len(s.owner.binary) && slices.Equal(c.keys(), s.owner.binary) {
		c.protected = bindAnyKind("root." + s.owner.Root.Name)
	}
	for _, a := range s.below {
		switch {
		case a.keys[s.level] != key:
		case len(a.keys) > c.level:
			c.below = append(c.below, a)
		case c.hostPath() == a.Dir:
			c.owner, c.relative, c.within = a, "", append(slices.Clip(s.within), a)
			// A root is always a folder.
			c.denied = c.denied.ofFolder()
			c.protected = c.protected.ofFolder()
		default:
			// On some file systems this spelling is the nested root, under the outer one's rules.
			c.denied = bindAnyKind("root." + a.Root.Name + ".path")
		}
	}
	return c
}

// keys returns the folded elements of the absolute path.
func (s *spot) keys() []string {
	if known := s.knownKeys.Load(); known != nil {
		return *known
	}
	var keys []string
	if s.parent == nil || s.relative == "" {
		keys = slices.Concat(s.owner.keys, split(Fold(s.relative)))
	} else {
		keys = slices.Concat(s.parent.keys(), []string{Fold(path.Base(s.relative))})
	}
	s.knownKeys.Store(&keys)
	return keys
}

// detached returns a copy that holds on to as little as it can, since a call may have
// thousands of paths: not to the steps that led here, nor to a second copy of the text sent.
func (s *spot) detached(sent string) *spot {
	relative := s.relative
	if strings.HasSuffix(sent, relative) {
		relative = sent[len(sent)-len(relative):]
	}
	return &spot{
		level:     s.level,
		owner:     s.owner,
		relative:  relative,
		within:    s.within,
		below:     s.below,
		denied:    s.denied,
		protected: s.protected,
	}
}

func (s *spot) denies(key string) binding {
	switch {
	case s.denied.asFolder != nil:
		return s.denied.ofFolder()
	case strings.HasPrefix(key, TempPrefix):
		return bindAnyKind("root." + s.owner.Root.Name)
	}
	return s.firstMatch(key, "deny", func(a *area) *Patterns { return a.deny })
}

func (s *spot) protects(key string) binding {
	if s.protected.asFolder != nil {
		return s.protected.ofFolder()
	}
	return s.firstMatch(key, "protect", func(a *area) *Patterns { return a.protect })
}

func (s *spot) ignores(key string) binding {
	return s.firstMatch(key, "ignore", func(a *area) *Patterns { return a.ignore })
}

// firstMatch matches an entry of the spot against one list of each root around it, the outermost first.
func (s *spot) firstMatch(key, attribute string, list func(*area) *Patterns) binding {
	var bound binding
	for _, a := range s.within {
		folder := func() []string { return s.keys()[len(a.keys):] }
		pattern, sparesFolder := list(a).matchEntry(folder, key)
		if pattern == nil {
			continue
		}
		by := &match{rule: "root." + a.Root.Name + "." + attribute, pattern: pattern.Text}
		if bound.asFile == nil {
			bound.asFile = by
		}
		if !sparesFolder {
			bound.asFolder = by
			break
		}
	}
	return bound
}

// guardsBelow finds a protect pattern, such as "config/app.yaml", that passes through the spot.
func (s *spot) guardsBelow() *match {
	for _, a := range s.within {
		if pattern := a.protect.matchBelow(s.keys()[len(a.keys):]); pattern != nil {
			return &match{"root." + a.Root.Name + ".protect", pattern.Text}
		}
	}
	return nil
}

func (s *spot) depth() int { return s.level - len(s.owner.keys) }

func (s *spot) hostPath() string { return filepath.Join(s.owner.Dir, s.relative) }

// Join appends a name to a slash-separated path without cleaning either, since
// cleaning would change what ".." means after a link.
func Join(folder, name string) string {
	if folder == "" || name == "" || strings.HasSuffix(folder, "/") {
		return folder + name
	}
	return folder + "/" + name
}
