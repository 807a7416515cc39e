package cross

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The folders of a test, as this package names them. Temp stands for the temporary folder.
const (
	Temp = "/(temp)"
	// Top stands for "/". It lies so deep that no case's ".." leaves Temp.
	Top = Temp + "/a/b/top"
	// Alias is a link to Top, through which the policy names every root.
	Alias = Temp + "/alias"

	outsideDir = Temp + "/outside"
	storesDir  = "/(stores)"
)

// longestName is the most bytes that common file systems allow in a name.
const longestName = 255

// World is where the roots of a policy lie while its suite runs.
type World struct {
	// Places has every folder or store of every root, by the root's name. The first is the one that the policy names.
	Places map[string][]*Place
	// Binary is where the server is told that its own file is, or "".
	Binary string

	byDir map[string]*Place
	// folders has the places and all folders above them: the spelling of each, by its folded form.
	folders  map[string]string
	patterns gitignore
	// denied and protected keep the answers of denies and protects, which every target asks for the same paths.
	denied, protected map[entry]bool
}

// entry is a path, taken as a folder or as a file.
type entry struct {
	at       string
	isFolder bool
}

// Place is one folder or store of a root.
type Place struct {
	Root *policy.Root
	Dir  string
	// Placeholder stands for Dir in a row.
	Placeholder string
	// nested are the places that lie directly inside this one.
	nested []*Place
}

// NewWorld lays out the roots of a valid policy.
func NewWorld(p *policy.Policy) *World {
	w := &World{
		Places:    map[string][]*Place{},
		byDir:     map[string]*Place{},
		folders:   map[string]string{},
		patterns:  gitignore{},
		denied:    map[entry]bool{},
		protected: map[entry]bool{},
	}
	rootsByVariable := map[string]int{}
	for i := range p.Roots {
		root := &p.Roots[i]
		w.add(&Place{Root: root, Dir: dirOf(root), Placeholder: "<root." + root.Name + ">"})
		rootsByVariable[root.Env]++
	}
	for _, root := range p.Roots {
		place := w.Places[root.Name][0]
		outer := w.owner(parent(place.Dir))
		if outer != nil {
			outer.nested = append(outer.nested, place)
		}
		if root.Mount != "" || root.StoreKind() != policy.StoreFolder {
			continue
		}
		if w.Binary == "" {
			w.Binary = place.Dir + "/fencetest-server.bin"
		}
		canBeListed := root.Env != "" && rootsByVariable[root.Env] == 1 && !strings.ContainsAny(place.Dir, ":;")
		if canBeListed && outer == nil {
			second := path.Join(parent(place.Dir), "(second of "+root.Name+")")
			w.add(&Place{Root: place.Root, Dir: second, Placeholder: "<second." + root.Name + ">"})
		}
	}
	return w
}

func dirOf(root *policy.Root) string {
	if root.StoreKind() != policy.StoreFolder {
		return storesDir + "/" + root.Name
	}
	dir := policy.Nowhere.Expand(root.Path)
	return path.Join(Top, filepath.ToSlash(dir[len(filepath.VolumeName(dir)):]))
}

func (w *World) add(place *Place) {
	w.Places[place.Root.Name] = append(w.Places[place.Root.Name], place)
	w.byDir[place.Dir] = place
	for dir := place.Dir; dir != "/"; dir = path.Dir(dir) {
		w.folders[fold(dir)] = dir
	}
}

// Restriction reports whether a root around the named one denies or protects all of it.
func (w *World) Restriction(root string) (denied, protected bool) {
	dir := w.Places[root][0].Dir
	return w.denies(dir, true), w.protects(dir, true)
}

// parent is path.Dir for a clean absolute path, at a fraction of its cost on a deep one.
func parent(at string) string { return at[:max(strings.LastIndexByte(at, '/'), 1)] }

// owner returns the innermost place that holds the path, or nil.
func (w *World) owner(at string) *Place {
	for ; at != "/"; at = parent(at) {
		if place := w.byDir[at]; place != nil {
			return place
		}
	}
	return nil
}

// isFolder reports whether the path is a place or a folder above one. Those exist before any row.
func (w *World) isFolder(at string) bool { return w.folders[fold(at)] == at }

// holdsPlace reports whether the path, in any letter case, is a place or a folder above one.
func (w *World) holdsPlace(at string) bool { return w.folders[fold(at)] != "" }

// respelled returns the folders of the world that the path names in another letter case.
func (w *World) respelled(at string) []string {
	var dirs []string
	for ; at != "/" && w.byDir[at] == nil; at = parent(at) {
		if dir := w.folders[fold(at)]; dir != "" && dir != at {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (w *World) denies(at string, isFolder bool) bool {
	key := entry{at: at, isFolder: isFolder}
	if _, known := w.denied[key]; !known {
		w.denied[key] = w.findDenial(at, isFolder)
	}
	return w.denied[key]
}

func (w *World) findDenial(at string, isFolder bool) bool {
	for _, dir := range w.respelled(at) {
		// On some file systems this spelling is the nested root, so it is denied on all.
		if w.byDir[dir] != nil {
			return true
		}
	}
	if strings.Contains(fold(at), "/"+policy.TempPrefix) {
		return true
	}
	return w.matches(at, isFolder, func(root *policy.Root) []string { return root.Deny })
}

func (w *World) protects(at string, isFolder bool) bool {
	key := entry{at: at, isFolder: isFolder}
	if _, known := w.protected[key]; !known {
		w.protected[key] = w.matches(at, isFolder, func(root *policy.Root) []string { return root.Protect })
	}
	return at == w.Binary || w.protected[key]
}

func (w *World) ignores(at string) bool {
	return w.matches(at, false, func(root *policy.Root) []string { return root.Ignore })
}

// dependsOnKind reports whether an exception such as "!*/" frees a folder at the path, but not a file.
func (w *World) dependsOnKind(at string) bool {
	return w.denies(at, false) != w.denies(at, true) || w.protects(at, false) != w.protects(at, true)
}

// leadsToProtected reports whether a protect pattern names the path as a folder on its way.
func (w *World) leadsToProtected(at string) bool {
	for place := w.owner(parent(at)); place != nil; place = w.owner(parent(place.Dir)) {
		if w.patterns.passesThrough(place.Root.Protect, at[len(place.Dir)+1:]) {
			return true
		}
	}
	return false
}

// matches tries one list of every root above the path.
func (w *World) matches(at string, isFolder bool, list func(*policy.Root) []string) bool {
	isFolder = isFolder || w.byDir[at] != nil
	for place := w.owner(parent(at)); place != nil; place = w.owner(parent(place.Dir)) {
		if w.patterns.matches(list(place.Root), at[len(place.Dir)+1:], isFolder) {
			return true
		}
	}
	return false
}

// canPlant reports whether a row may make an entry at the path, on any file system.
func (w *World) canPlant(at string) bool {
	for name := range strings.SplitSeq(at, "/") {
		if len(name) > longestName || strings.Contains(name, "\x00") {
			return false
		}
	}
	return strings.HasPrefix(at, Temp+"/") && len(w.respelled(at)) == 0
}

// Placeholders returns the path that each placeholder of a row stands for.
func (w *World) Placeholders() map[string]string {
	paths := map[string]string{"<temp>": Temp, "<top>": Top, "<alias>": Alias, "<outside>": outsideDir}
	for _, place := range w.byDir {
		paths[place.Placeholder] = place.Dir
	}
	return paths
}

// withPlaceholder writes a path below Temp as a row does.
func (w *World) withPlaceholder(at string) string {
	if place := w.owner(at); place != nil {
		return place.Placeholder + at[len(place.Dir):]
	}
	if rest, ok := strings.CutPrefix(at+"/", outsideDir+"/"); ok {
		return path.Join("<outside>", rest)
	}
	return "<temp>" + strings.TrimPrefix(at, Temp)
}
