package suite

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// target is one path parameter of a subject, aimed at one of its roots.
type target struct {
	subject
	slot sample.Slot
	root *policy.Root
}

func (p *planner) planPaths(grant policy.Grant) {
	var live []target
	for _, s := range p.subjects(grant) {
		if !s.live() && s.tool.Unlisted {
			continue
		}
		for _, t := range s.targets() {
			t.addTo(&p.Escapes, t.escapeRows()...)
			if s.live() {
				t.addTo(&p.Ordinary, t.ordinaryRows()...)
				live = append(live, t)
			}
		}
	}
	p.planPatterns(live)
}

func (s subject) targets() []target {
	var targets []target
	for _, slot := range sample.Slots(s.tool) {
		for _, root := range s.tool.Roots {
			if slot.Param.Type == policy.TypePath {
				targets = append(targets, target{s, slot, s.policy.Root(root)})
			}
		}
	}
	return targets
}

// prefix is how a client of this tool starts a path in the root.
func (s subject) prefix(root *policy.Root) string {
	switch {
	case root.Mount != "":
		return root.Mount + "/"
	case root.Name == s.tool.Roots[0]:
		return ""
	}
	return folderOf(root) + "/"
}

// harmlessPaths fills the path parameters that a row is not about: with a file
// that exists where the tool reads or takes one away, and else with a new name.
func (s subject) harmlessPaths() func(sample.Slot) string {
	return func(slot sample.Slot) string {
		root := s.tool.Roots[0]
		if i := slices.IndexFunc(s.tool.Roots, func(name string) bool { return s.tool.Writes(s.grant, name) }); i >= 0 && slot.Access != policy.Read {
			root = s.tool.Roots[i]
		}
		name := "notes.txt"
		if slot.Name == "destination" || slot.Name == "new_path" {
			name = "new.txt"
		}
		path := s.prefix(s.policy.Root(root)) + name
		if !sample.Accepts(slot.Param, sample.String(path)) {
			path = sample.Text(slot.Param)
		}
		return path
	}
}

// row returns the call with the path in this parameter, wanting what its text alone gives.
func (t target) row(name, path string) (row Row, refused bool) {
	if len(t.tool.Roots) > 1 {
		name = t.root.Name + ": " + name
	}
	row = Row{Name: label(t.slot, name), Args: t.slot.Args(sample.String(path), t.harmlessPaths())}
	call, refusal := t.admit(row.Args)
	row.Want, refused = t.outcome(refusal)
	if !refused && crossesDeniedFile(call) {
		row.Want = unknowable
	}
	// A constraint would see the temporary folder's name in place of the placeholder.
	if p := t.slot.Param; hasPlaceholder(path) && (p.Pattern != "" || p.NotPattern != "" || p.MaxLength > 0) && t.live() {
		row.Want = unknowable
	}
	return row, refused
}

// crossesDeniedFile reports whether a path takes a denied file or link for a folder, as it
// may where "!*/" frees folders. It then leads nowhere, and so shows nothing about links.
func crossesDeniedFile(call *policy.Call) bool {
	return slices.ContainsFunc(call.Paths, func(path *policy.Value) bool {
		return call.Resolved[path].Broken() != nil && !strings.Contains(path.Text, "..")
	})
}

// unknowable marks a row whose outcome depends on where the test runs. It is left out.
const unknowable = ""

func hasPlaceholder(path string) bool { return path != "" && path[0] == '<' }

func knowable(rows []Row) []Row {
	return slices.DeleteFunc(rows, func(row Row) bool { return row.Want == unknowable })
}

func (t target) escapeRows() []Row {
	cases := escapes(t.root, t.prefix(t.root))
	if t.slot.Access == policy.Relink {
		cases = append(cases, pathCase{"the root itself", t.prefix(t.root) + ".", byText})
		if mount := t.root.Mount; mount != "" {
			cases = append(cases, pathCase{"the mount", mount, byText}, pathCase{"the mount with a slash", mount + "/", byText})
		}
	}
	if t.tool.Exec != nil && t.root.Mount == "" {
		cases = append(cases, pathCase{"link behind a missing folder", t.prefix(t.root) + "missing/../link-to-file", atLink})
	}
	var rows []Row
	for _, c := range cases {
		row, refused := t.row(c.name, c.path)
		row.Dry = c.kind == onHost
		switch {
		case !t.live() || row.Want == unknowable:
		case c.kind == atLink && t.slot.Access == policy.Relink:
			continue
		case c.kind >= throughLink && refused:
			continue // which of the two refusals comes first is no promise
		case refused:
		case c.kind == byText || c.kind == onHost:
			continue
		default:
			row.Want = string(policy.ReasonPath)
		}
		rows = append(rows, row)
	}
	return knowable(rows)
}

func (t target) ordinaryRows() []Row {
	var rows []Row
	for _, c := range ordinaryNames(t.root, t.prefix(t.root)) {
		row, refused := t.row(c.name, c.path)
		if c.kind == throughLink {
			_, hidden := t.row("", t.prefix(t.root)+"project/todo.md")
			refused = refused || hidden
		}
		// A copy of the whole root is refused for what it holds, which is another matter.
		row.Dry = c.name == "the root"
		if !refused || row.Want == string(policy.ReasonMode) && c.name == "notes.txt" {
			rows = append(rows, row)
		}
	}
	return knowable(rows)
}
