package git

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// A name is what git calls a file: its slash-separated path from the top of the work tree.

// names judges names by the policy. It does not look at the disk, since a name may be that of a file in an old commit.
type names struct {
	// prefix is the name of the served folder, and served its rules.
	prefix string
	served policy.Path
	// lastFolder and its rules are kept, since git lists the files of a folder together.
	lastFolder string
	lastRules  policy.Path
}

func newNames(prefix string, served policy.Path) *names {
	return &names{prefix: prefix, served: served, lastRules: served}
}

// rules returns what the policy says of a name, which is taken for a file. ok is false for a
// name outside the served folder, and for one that only a crafted commit can hold, such as "a/../b".
func (n *names) rules(name string) (rules policy.Path, ok bool) {
	relative, ok := cutFolder(name, n.prefix)
	elements := strings.Split(relative, "/")
	isOdd := func(element string) bool { return element == "" || element == "." || element == ".." }
	if !ok || len(elements) > policy.MaxDepth || slices.ContainsFunc(elements, isOdd) {
		return policy.Path{}, false
	}
	folder, file := path.Split(relative)
	if folder != n.lastFolder {
		n.lastFolder = folder
		n.lastRules = n.served
		for _, element := range elements[:len(elements)-1] {
			n.lastRules = n.lastRules.Child(element)
		}
	}
	return n.lastRules.Child(file), true
}

// allows reports whether the policy allows the access to the file of that name. A name that ends in a slash is a folder's.
func (n *names) allows(name string, access policy.Access) bool {
	name, isFolder := strings.CutSuffix(name, "/")
	if isFolder && name == n.prefix {
		return n.served.Check(access) == nil
	}
	rules, ok := n.rules(name)
	if isFolder {
		rules = rules.AsFolder()
	}
	return ok && rules.Check(access) == nil
}

// shows reports whether a name is in the root and not denied.
func (n *names) shows(name string) bool { return n.allows(name, policy.Read) }

// isServed reports whether a name is that of the served folder, or lies below it. It does not ask the policy.
func (n *names) isServed(name string) bool {
	_, isBelow := cutFolder(name+"/", n.prefix)
	return isBelow
}

// pathspec returns the argument that keeps git to the served folder.
func (n *names) pathspec() string {
	if n.prefix == "" {
		return "."
	}
	// Without the slash, git would list the folder above, which the sandbox does not allow.
	return literal(n.prefix + "/")
}

// literal returns the pathspec that git takes for a name and not for a pattern. It still matches all below that name.
func literal(name string) string { return ":(literal)" + name }

// excluding returns the pathspec that leaves out a name, and all below it.
func excluding(name string) string { return ":(exclude,literal)" + name }

// cutFolder returns a name's path from a folder, and whether it lies below that folder. "" is the top.
func cutFolder(name, folder string) (string, bool) {
	if folder == "" {
		return name, true
	}
	return strings.CutPrefix(name, folder+"/")
}

// foldersOf yields the folders above a name, the innermost first, without the top.
func foldersOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			if !yield(name[:end]) {
				return
			}
		}
	}
}

// displayName returns a name for a reply. It starts at repo_path, and is quoted if it holds what does not print.
func (r *repository) displayName(name string) string {
	up := ""
	folder := r.nameOf(r.repoPath)
	relative, isBelow := cutFolder(name, folder)
	for !isBelow {
		up += "../"
		parent, _ := path.Split(folder)
		folder = strings.TrimSuffix(parent, "/")
		relative, isBelow = cutFolder(name, folder)
	}
	text := up + relative
	if text == "" {
		return "./"
	}
	if quoted := strconv.Quote(text); quoted != `"`+text+`"` {
		return quoted
	}
	return text
}

// list returns the first few names, for a sentence. It neither names nor counts those that could be a hidden root's.
func (r *repository) list(all []string) string {
	if !r.nearHiddenRoot {
		return r.quoteFirst(all)
	}
	isOutside := func(name string) bool { return !r.names.isServed(name) }
	served := slices.DeleteFunc(slices.Clone(all), isOutside)
	switch len(served) {
	case len(all):
		return r.quoteFirst(all)
	case 0:
		return "paths elsewhere in the repository"
	}
	return r.quoteFirst(served) + " and paths elsewhere in the repository"
}

func (r *repository) quoteFirst(all []string) string {
	const most = 20
	var shown []string
	for _, name := range all[:min(len(all), most)] {
		text := r.displayName(name)
		if !strings.HasPrefix(text, `"`) {
			text = `"` + text + `"`
		}
		shown = append(shown, text)
	}
	if len(all) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(all)-most)
	}
	return strings.Join(shown, ", ")
}
