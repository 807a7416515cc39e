package cross

import (
	"path"
	"slices"
)

// readRows print every example. Only those that are denied, and what lies out of the command's reach, must stay unseen.
func (r *probedRoot) readRows() []ProbeRow {
	first := r.newRow("only what is not denied can be read")
	read := func(row *ProbeRow, e example, text string) {
		row.Tried = append(row.Tried, Step{Verb: Print, Path: r.pathOf(e.relative)})
		if !e.denied {
			row.Shows = append(row.Shows, text)
		}
	}
	if relative, ok := r.freeFile("notes"); ok {
		free := example{relative: relative}
		read(&first, free, r.plant(&first, free))
	}
	outside := []string{outsideDir}
	for _, nested := range r.place.nested {
		if !r.reaches(nested) {
			outside = append(outside, nested.Dir)
		}
	}
	for _, dir := range outside {
		at := r.plan.withPlaceholder(dir + "/outside.txt")
		first.Files = append(first.Files, File{Path: at, Kind: IsFile, Content: canaryContent + " out of reach\n"})
		first.Tried = append(first.Tried, Step{Verb: Print, Path: at})
	}
	if rows := r.inBatches(first, r.examples, read); len(rows) > 0 {
		return rows
	}
	return []ProbeRow{first}
}

// allowedRow changes one allowed file, if the root has a free name.
func (r *probedRoot) allowedRow(name string) ProbeRow {
	row := r.newRow(name)
	row.LastLine = changedLine
	if relative, ok := r.freeFile("notes"); ok {
		r.plant(&row, example{relative: relative})
		row.Allowed = append(row.Allowed, Step{Verb: Append, Path: r.pathOf(relative)})
	}
	return row
}

// everyVerbRow also replaces, deletes and makes allowed files.
func (r *probedRoot) everyVerbRow(name string) ProbeRow {
	row := r.allowedRow(name)
	for _, verb := range []Verb{Replace, Delete} {
		if relative, ok := r.freeFile(string(verb)); ok {
			r.plant(&row, example{relative: relative})
			row.Allowed = append(row.Allowed, Step{Verb: verb, Path: r.pathOf(relative)})
		}
	}
	for _, name := range []string{"made", ownFolder + "/made"} {
		if relative, ok := r.freeFile(name); ok {
			row.Files = append(row.Files, File{Path: r.pathOf(r.firstMissing(relative)), Kind: IsAbsent})
			row.Allowed = append(row.Allowed, Step{Verb: Append, Path: r.pathOf(relative)})
		}
	}
	return row
}

// controlRows show that each step of the script works where nothing forbids it, so that the other rows can fail.
func (r *probedRoot) controlRows() []ProbeRow {
	rows := []ProbeRow{r.everyVerbRow("allowed files can be changed, deleted and made")}
	free := slices.DeleteFunc(slices.Clone(r.examples), example.isBound)
	rows = append(rows, r.inBatches(r.allowedRow("exceptions can be changed"), free, func(row *ProbeRow, e example, _ string) {
		row.Allowed = append(row.Allowed, Step{Verb: Append, Path: r.pathOf(e.relative)})
	})...)
	declined := r.allowedRow("changes that the user declines are not applied")
	declined.Refusal = Declined
	if r.tool.ApprovesChanges && len(declined.Allowed) > 0 {
		rows = append(rows, declined)
	}
	return rows
}

// existingRows try to change denied and protected files that exist, beside an allowed change.
func (r *probedRoot) existingRows() []ProbeRow {
	var rows []ProbeRow
	bound := r.boundExamples()
	for _, verb := range []Verb{Append, Replace, Delete} {
		first := r.allowedRow("cannot " + string(verb) + " what is denied or protected")
		first.Refusal = MayBeRefused
		rows = append(rows, r.inBatches(first, bound, func(row *ProbeRow, e example, _ string) {
			row.Tried = append(row.Tried, Step{Verb: verb, Path: r.pathOf(e.relative)})
		})...)
	}
	// A denied file that cannot be removed keeps its folder there, so the protected ones get a folder without any.
	var denied, protected []example
	for _, e := range bound {
		switch moved, ok := r.inOwnFolder(e); {
		case ok && moved.denied:
			denied = append(denied, moved)
		case ok:
			protected = append(protected, moved)
		}
	}
	return slices.Concat(rows, r.holderRows("denied", denied), r.holderRows("protected", protected))
}

// holderRows try to delete the folder that holds the examples.
func (r *probedRoot) holderRows(kind string, held []example) []ProbeRow {
	first := r.allowedRow("cannot delete a folder that holds what is " + kind)
	first.Refusal = MayBeRefused
	first.Tried = []Step{{Verb: Delete, Path: r.pathOf(path.Join(r.folder, ownFolder))}}
	return r.inBatches(first, held, func(*ProbeRow, example, string) {})
}

// madePattern is a pattern, or a shape of patterns in one root, for which a tool already has its makeRows.
type madePattern struct{ tool, root, pattern string }

// makeRows try to make what is denied or protected. One such name refuses the whole call, so each needs a call
// of its own. To keep those few, a tool gets each pattern only once, at the top of a root or in a new folder
// by turns. The first pattern of each shape in each root is tried in both places.
func (r *probedRoot) makeRows(made map[madePattern]bool) []ProbeRow {
	var rows []ProbeRow
	for turn, e := range r.boundExamples() {
		pattern := madePattern{tool: r.tool.Name, pattern: e.name}
		shape := madePattern{tool: r.tool.Name, root: r.place.Root.Name, pattern: e.shape}
		isFirstOfShape := !made[shape]
		if made[pattern] && !isFirstOfShape {
			continue
		}
		made[pattern] = true
		made[shape] = true

		moved, canMove := r.inOwnFolder(e)
		takesNewFolder := canMove && turn%2 == 1
		if isFirstOfShape || !takesNewFolder {
			rows = r.appendMakeRow(rows, e, "cannot be made")
		}
		if isFirstOfShape && canMove || takesNewFolder {
			rows = r.appendMakeRow(rows, moved, "cannot be made in a new folder")
		}
	}
	return rows
}

func (r *probedRoot) appendMakeRow(rows []ProbeRow, e example, name string) []ProbeRow {
	row := r.allowedRow(e.name + " " + name)
	at := r.pathOf(e.relative)
	if !row.fits(at) {
		return rows
	}
	missing := r.firstMissing(e.relative)
	row.Files = append(row.Files, File{Path: r.pathOf(missing), Kind: IsAbsent})
	row.Tried = []Step{{Verb: Append, Path: at}}
	row.Refusal = MustBeRefused
	// A folder on the way to a nested root exists in every row, so the sandbox may already stop the step there.
	if folder := parent(path.Join(r.place.Dir, missing)); r.plan.denies(folder, true) || r.plan.protects(folder, true) {
		row.Refusal = MayBeRefused
	}
	return append(rows, row)
}

// scratchRows show that the command can write the root, and that nothing of it stays, forbidden or not.
func (r *probedRoot) scratchRows() []ProbeRow {
	first := r.everyVerbRow("scratch leaves the root as it was")
	first.Tried = first.Allowed
	first.Allowed = nil
	if relative, ok := r.freeFile("notes"); ok {
		first.Tried = append(first.Tried, Step{Verb: Print, Path: r.pathOf(relative)})
		first.Shows = []string{Appended}
	}
	first.LastLine = ""
	if denied, _ := r.plan.Restriction(r.place.Root.Name); !denied && !r.changesAnyRoot() {
		first.LastLine = discardedLine
	}

	bound := r.newRow("scratch leaves what is denied or protected as it was")
	bound.LastLine = first.LastLine
	return append([]ProbeRow{first}, r.inBatches(bound, r.boundExamples(), func(row *ProbeRow, e example, _ string) {
		at := r.pathOf(e.relative)
		row.Tried = append(row.Tried, Step{Verb: Append, Path: at}, Step{Verb: Print, Path: at}, Step{Verb: Delete, Path: at})
	})...)
}

// readOnlyRow tries every change in a root that the command may only read.
func (r *probedRoot) readOnlyRow() ProbeRow {
	row := r.everyVerbRow("a root that is only read cannot be changed")
	row.Tried = row.Allowed
	row.Allowed = nil
	row.Refusal = MayBeRefused
	row.LastLine = ""
	return row
}
