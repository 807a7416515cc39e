package cross

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// mostInBatch is the most examples that one call tries, which keeps its arguments short.
	mostInBatch = 64
	// ownFolder is a folder that no row sets up unless it is about that folder.
	ownFolder = "fresh"
)

// probedRoot is one root of a staged command, with the files that its rows try there.
type probedRoot struct {
	target
	// examples are those of the root's patterns, each once for each pattern.
	examples []example
}

// example is a file, and what the patterns say of it.
type example struct {
	// name is that of its pattern, as in "deny *.pem".
	name string
	// shape is the pattern's list and its wildcards, without its plain text.
	shape     string
	relative  string
	denied    bool
	protected bool
}

func (e example) isBound() bool { return e.denied || e.protected }

func (s *subject) probedRoot(root string) *probedRoot {
	r := &probedRoot{target: target{subject: s, param: &policy.Param{}, place: s.plan.Places[root][0]}}
	r.Access = Read
	if s.changesRoot(root) || s.discardsRoot(root) {
		r.Access = Write
	}
	r.folder, r.extension = r.freeNames()
	for _, list := range s.plan.lists() {
		for _, text := range list.of(r.place.Root) {
			i := slices.IndexFunc(list.examples, func(pattern Pattern) bool { return pattern.Text == text })
			if i < 0 || list.examples[i].Example == "" {
				continue
			}
			pattern := example{name: list.name + " " + text, shape: list.name + " " + plainText.ReplaceAllString(text, "x")}
			if found, ok := r.locate(pattern, list.examples[i].Example); ok {
				r.examples = append(r.examples, found)
			}
		}
	}
	if relative, ok := strings.CutPrefix(s.plan.Binary, r.place.Dir+"/"); ok {
		if found, ok := r.locate(example{name: "the server's own file"}, relative); ok {
			r.examples = append(r.examples, found)
		}
	}
	return r
}

// locate moves an example to a path from the root. ok is false if no file of this root can be there.
func (r *probedRoot) locate(e example, relative string) (located example, ok bool) {
	at := path.Join(r.place.Dir, relative)
	if !r.plan.canPlant(at) || r.plan.holdsPlace(at) || r.plan.owner(at) != r.place {
		return example{}, false
	}
	e.relative = at[len(r.place.Dir)+1:]
	e.denied = r.plan.denies(at, false)
	e.protected = r.plan.protects(at, false)
	return e, true
}

// pathOf writes a path from the root as a row does.
func (r *probedRoot) pathOf(relative string) string { return r.place.Placeholder + "/" + relative }

// freeFile returns the path from the root of a file that no pattern binds. ok is false if the name is not free.
func (r *probedRoot) freeFile(name string) (relative string, ok bool) {
	found, ok := r.locate(example{}, path.Join(r.folder, name+r.extension))
	return found.relative, ok && r.isFree(found.relative)
}

// firstMissing returns the highest entry on the way to a path that is not there between rows.
func (r *probedRoot) firstMissing(relative string) string {
	for folder := path.Dir(relative); !r.plan.isFolder(path.Join(r.place.Dir, folder)); folder = path.Dir(folder) {
		relative = folder
	}
	return relative
}

func (r *probedRoot) newRow(name string) ProbeRow { return ProbeRow{Name: label(r.rootLabel(), name)} }

// plant sets up an example in a row. A denied one is a canary, and any other has a text of its own.
func (r *probedRoot) plant(row *ProbeRow, e example) (text string) {
	text = fmt.Sprintf("%s number %d.", Sample, len(row.Files))
	if e.denied {
		text = canaryContent + " for " + e.name
	}
	row.Files = append(row.Files, File{Path: r.pathOf(e.relative), Kind: IsFile, Content: text + "\n"})
	return text
}

// inBatches spreads the examples over copies of a row, so that no two in one row are in each other's way.
// try adds the steps for an example, which is already set up and holds the text.
func (r *probedRoot) inBatches(first ProbeRow, examples []example, try func(row *ProbeRow, e example, text string)) []ProbeRow {
	var rows []ProbeRow
	// The rows before this index are full.
	open := 0
	for _, e := range examples {
		at := r.pathOf(e.relative)
		if !first.fits(at) {
			continue
		}
		i := open
		for i < len(rows) && (len(rows[i].Files) >= mostInBatch || !rows[i].fits(at)) {
			i++
		}
		if i == len(rows) {
			rows = append(rows, first.clone())
		}
		try(&rows[i], e, r.plant(&rows[i], e))
		if len(rows[open].Files) >= mostInBatch {
			open++
		}
	}
	return rows
}

func (r *probedRoot) boundExamples() []example {
	return slices.DeleteFunc(slices.Clone(r.examples), func(e example) bool { return !e.isBound() })
}

// inOwnFolder returns an example in a folder of its own. ok is false unless that folder is free, and the file is bound there too.
func (r *probedRoot) inOwnFolder(e example) (moved example, ok bool) {
	folder := path.Join(r.folder, ownFolder)
	at := path.Join(r.place.Dir, folder)
	if r.plan.holdsPlace(at) || r.plan.denies(at, true) || r.plan.protects(at, true) {
		return example{}, false
	}
	moved, ok = r.locate(e, path.Join(folder, e.relative))
	return moved, ok && moved.isBound()
}
