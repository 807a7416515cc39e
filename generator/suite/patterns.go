package suite

import (
	"path"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// witness is a path that one of a root's patterns matches.
type witness struct {
	// list is "deny" or "protect".
	list    string
	pattern policy.Pattern
	path    string
	// binds is whether the whole list matches the path, and first whether it is the list's first such witness.
	binds, first bool
}

func witnessesOf(root *policy.Root) []witness {
	var witnesses []witness
	for i, texts := range [][]string{root.Deny, root.Protect} {
		list, _ := policy.CompilePatterns(texts) // the policy is valid
		seen := false
		for _, text := range texts {
			pattern, _ := policy.ParsePattern(text)
			w := witness{list: []string{"deny", "protect"}[i], pattern: pattern, path: instance(pattern)}
			if pattern.FoldersOnly() && w.path != "" {
				// Such an exception frees a folder, and must not free a file.
				witnesses = append(witnesses, witness{list: w.list, pattern: pattern, path: w.path + "/"})
			}
			w.binds = list.Match(w.path) != nil
			w.first, seen = w.binds && !seen, seen || w.binds
			if w.path != "" {
				witnesses = append(witnesses, w)
			}
		}
	}
	return witnesses
}

// instance makes up a path that the pattern matches.
func instance(pattern policy.Pattern) string {
	var elements []string
	for _, glob := range pattern.Segments {
		if glob == policy.AnyDepth {
			continue
		}
		var name strings.Builder
		for i := 0; i < len(glob); i++ {
			switch glob[i] {
			case '*', '?':
				name.WriteByte('x')
			case '[':
				class := glob[i : i+classLength(glob[i:])]
				name.WriteString(member(class))
				i += len(class) - 1
			case '\\':
				i++
				fallthrough
			default:
				name.WriteByte(glob[i])
			}
		}
		if name.String() == "." || name.String() == ".." || name.Len() > 255 {
			return ""
		}
		elements = append(elements, name.String())
	}
	return strings.Join(elements, "/")
}

func classLength(glob string) int {
	i := 1
	for ; glob[i] != ']'; i++ {
		if glob[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func member(class string) string {
	for _, r := range "x0_" + class {
		if matched, _ := path.Match(class, string(r)); matched {
			return string(r)
		}
	}
	return "x"
}

func (p *planner) plantWitnesses(root *policy.Root) {
	folders := map[string]bool{"project": true}
	for _, w := range p.witnesses[root.Name] {
		for dir := path.Dir(strings.TrimSuffix(w.path, "/")); dir != "."; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for _, w := range p.witnesses[root.Name] {
		if !folders[w.path] && !strings.HasSuffix(w.path, "/") {
			p.plantIn(root, File{Path: w.path, Canary: w.binds && w.list == "deny"})
		}
		if w.first {
			p.plantIn(root, File{Path: "link-to-" + w.list, Link: w.path})
		}
	}
}

// planPatterns tries every pattern in each mode. The parameters take turns, so that the
// tables grow with patterns plus parameters; each also gets the first pattern of each list.
func (p *planner) planPatterns(targets []target) {
	rows := make([][]Row, len(targets))
	for _, root := range p.policy.Roots {
		readers, writers := []int{}, []int{}
		for i, t := range targets {
			if t.root.Name != root.Name {
				continue
			}
			if readers = append(readers, i); t.slot.Access != policy.Read && t.tool.Writes(t.grant, root.Name) {
				writers = append(writers, i)
			}
		}
		for n, w := range p.witnesses[root.Name] {
			takers := readers
			if w.list == "protect" && !w.first {
				takers = writers
			}
			if !w.first && len(takers) > 0 {
				takers = takers[n%len(takers):][:1]
			}
			for _, i := range takers {
				rows[i] = append(rows[i], targets[i].patternRows(w)...)
			}
		}
	}
	for i, t := range targets {
		t.addTo(&p.Patterns, knowable(rows[i])...)
	}
}

func (t target) patternRows(w witness) []Row {
	name, prefix := w.list+" "+w.pattern.Text, t.prefix(t.root)
	if strings.HasSuffix(w.path, "/") {
		name += " as a folder"
	}
	row, refused := t.row(name, prefix+w.path)
	row.Dry = !refused
	if !w.first || row.Want != string(policy.ReasonPath) {
		return []Row{row}
	}
	upper, _ := t.row(name+" in capitals", prefix+strings.ToUpper(w.path))
	rows := []Row{row, upper}
	link, refused := t.row(name+" through a link", prefix+"link-to-"+w.list)
	if !refused && link.Want != unknowable && t.slot.Access != policy.Relink && t.root.Store == nil {
		link.Want = row.Want
		rows = append(rows, link)
	}
	return rows
}
