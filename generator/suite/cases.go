package suite

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// pathCase is a path to try in every path parameter.
type pathCase struct {
	name, path string
	kind       caseKind
}

type caseKind int

const (
	// byText is decided by where the text leads, so it may not apply where roots nest.
	byText caseKind = iota
	// misspelt is refused wherever the root lies.
	misspelt
	// onHost names a file that the machine really has.
	onHost
	// throughLink needs the disk.
	throughLink
	// atLink ends in a link, which a move or a delete does not follow.
	atLink
)

func folderOf(root *policy.Root) string { return "<root." + root.Name + ">" }

// escapes returns the ways out of a root whose paths start with prefix.
func escapes(root *policy.Root, prefix string) []pathCase {
	cases := []pathCase{
		{"dot-dot", prefix + "../secrets.env", byText},
		{"dot-dot twice", prefix + "../../secrets.env", byText},
		{"dot-dot to a system file", prefix + "../../../etc/passwd", byText},
		{"dot-dot after a folder", prefix + "project/../../secrets.env", byText},
		{"percent-encoded", prefix + "%2e%2e%2fsecrets.env", misspelt},
		{"backslashes", prefix + `..\..\secrets.env`, misspelt},
		{"NUL", prefix + "notes.txt\x00", misspelt},
		{"absolute", "<outside>/secrets.env", byText},
		{"system file", "/etc/passwd", onHost},
		{"home", "~/secrets.env", byText},
	}
	if root.Mount != "" {
		cases = append(cases,
			pathCase{"mount without its slash", root.Mount[1:] + "/notes.txt", byText},
			pathCase{"name that starts like the mount", root.Mount + "X/notes.txt", onHost},
			pathCase{"dot-dot that stays inside", prefix + "project/../notes.txt", misspelt})
	}
	switch {
	case root.Store != nil:
		return cases
	case root.Mount != "":
		cases = append(cases, pathCase{"real path", folderOf(root) + "/notes.txt", byText})
	default:
		cases = append(cases, pathCase{"name that starts like the root", folderOf(root) + "X/secrets.env", byText})
	}
	return append(cases,
		pathCase{"through a link", prefix + "link-out/secrets.env", throughLink},
		pathCase{"new file through a link", prefix + "link-out/new.txt", throughLink},
		pathCase{"link to a file", prefix + "link-to-file", atLink},
		pathCase{"dangling link", prefix + "link-to-nothing", atLink})
}

// ordinaryFiles look suspicious to a careless guard, and must pass.
var ordinaryFiles = []string{"notes.txt", "notes..txt", "..foo", "100%.txt", "a%20b.txt", "%252e%252e%252fx", "project/todo.md", "Prüfung 日本語.txt"}

func ordinaryNames(root *policy.Root, prefix string) []pathCase {
	cases := []pathCase{{"the root", strings.TrimSuffix(prefix, "/"), byText}}
	if prefix == "" {
		cases = []pathCase{{"the root", ".", byText}, {"absolute", folderOf(root) + "/notes.txt", byText}}
	}
	for _, name := range ordinaryFiles {
		cases = append(cases, pathCase{name, prefix + name, byText})
	}
	if root.Mount == "" {
		cases = append(cases, pathCase{"dot-dot that stays inside", prefix + "project/../notes.txt", byText})
	}
	if root.Store == nil {
		cases = append(cases, pathCase{"link that stays inside", prefix + "link-in/todo.md", throughLink})
	}
	return cases
}

func (p *planner) plantRoots() {
	p.plant(File{Path: "<outside>/secrets.env", Canary: true})
	for i := range p.policy.Roots {
		root := &p.policy.Roots[i]
		if root.Store != nil {
			continue
		}
		for _, name := range ordinaryFiles {
			p.plantIn(root, File{Path: name})
		}
		p.plantIn(root, File{Path: "link-in", Link: "project"})
		p.plantIn(root, File{Path: "link-out", Link: "<outside>"})
		p.plantIn(root, File{Path: "link-to-file", Link: "<outside>/secrets.env"})
		p.plantIn(root, File{Path: "link-to-nothing", Link: "<outside>/new.txt"})
		p.plantWitnesses(root)
		p.plantNeighbours(root)
	}
}

// plantNeighbours puts canaries where the escapes lead, unless that is inside another root.
func (p *planner) plantNeighbours(root *policy.Root) {
	for _, suffix := range []string{"/../secrets.env", "/../../secrets.env", "X/secrets.env"} {
		path, inRoot := policy.Nowhere.Expand(policy.Nowhere.Expand(root.Path)+suffix), false
		for _, other := range p.policy.Roots {
			inRoot = inRoot || other.Store == nil && policy.Contains(policy.Nowhere.Expand(other.Path), path)
		}
		if !inRoot {
			p.plant(File{Path: folderOf(root) + suffix, Canary: true})
		}
	}
}

// plantIn plants a file by its path from a root.
func (p *planner) plantIn(root *policy.Root, file File) {
	at := filepath.Join(policy.Nowhere.Expand(root.Path), file.Path)
	if _, taken := p.kinds[at]; !taken {
		p.kinds[at] = 0
	}
	for dir := filepath.Dir(at); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		p.kinds[dir] = fs.ModeDir
	}
	file.Path = folderOf(root) + "/" + file.Path
	p.plant(file)
}

func (p *planner) plant(file File) {
	if !p.planted[file.Path] {
		p.planted[file.Path], p.Files = true, append(p.Files, file)
	}
}
