package cross

import (
	"path"
	"slices"
	"strings"
)

// EscapeRows tries each escape in every mode, path parameter and root.
func (p *Plan) EscapeRows() []Table { return p.caseRows(p.tables.Escapes) }

// OrdinaryRows tries each harmless path in every mode, path parameter and root.
func (p *Plan) OrdinaryRows() []Table { return p.caseRows(p.tables.Ordinary) }

func (p *Plan) caseRows(cases []Case) []Table {
	var tables []Table
	for _, mode := range p.tables.Modes {
		for _, s := range p.liveSubjects(mode) {
			var rows []Row
			for _, t := range s.targets() {
				rows = append(rows, t.caseRows(cases)...)
			}
			tables = appendTable(tables, s, rows)
		}
	}
	return tables
}

// caseRows tries each case at the top of the root, or else in the target's free folder.
func (t target) caseRows(cases []Case) []Row {
	var rows []Row
	adapt := t.adapter("")
	for _, c := range cases {
		found := t.rowsWithOneCause(adapt(c))
		if moved, ok := t.inFreeFolder(c); ok && len(found) == 0 {
			found = t.rowsWithOneCause(adapt(moved))
		}
		rows = append(rows, found...)
	}
	return rows
}

// rowsWithOneCause keeps the cases whose stated cause is the only one.
func (t target) rowsWithOneCause(cases []Case) []Row {
	var rows []Row
	for _, c := range cases {
		tr := t.traceCase(c)
		if c.Cause.isSpelling() {
			tr.add(c.Cause)
		}
		if c.Cause == Outside && slices.Contains(tr.causes, DotDotInMount) {
			c.Cause = DotDotInMount
		}
		if cause, ok := tr.onlyCause(); !ok || cause != c.Cause {
			continue
		}
		if row, ok := tr.row(c); ok {
			rows = append(rows, row)
		}
	}
	return rows
}

func (t target) traceCase(c Case) *trace {
	if c.Enclosed && t.Takes != TakesTree {
		return &trace{target: t, unclear: true}
	}
	t.startFolder = c.From
	var through link
	if c.Link != "" {
		through = link{at: path.Join(t.place.Dir, c.Link), to: c.To}
	}
	if c.LookAlike {
		return t.traceLookAlike(c, through)
	}
	if c.Enclosed {
		t.Takes = TakesFolder
	}
	sent := c.sent()
	tr := t.trace(sent, through)
	// A built-in takes an empty string for an optional parameter that was left out.
	isFiller := sent == "" && t.can.BuiltIn && !t.param.Required()
	// The guard takes a missing name for a file unless it ends in a slash, whatever the tool would do with it.
	mistakesKind := t.Takes == TakesFolder || (strings.HasSuffix(sent, "/") && !t.Takes.isOnlyFile())
	// Under "*" and "!*/", a missing name is denied as a file and allowed as a folder, so the manual promises neither.
	kindIsUnclear := c.Missing && mistakesKind && !tr.left && t.plan.dependsOnKind(tr.end)
	if isFiller || kindIsUnclear || !t.accepts(sent) {
		tr.unclear = true
	}
	return tr
}

// traceLookAlike is clear only if the path is allowed as it is sent, and refused once the guard has found the real name.
func (t target) traceLookAlike(c Case, through link) *trace {
	tr := t.trace(c.Path, through)
	tr.isLookAlike = true
	asSent := t.trace(c.sent(), link{})
	// A name that is denied counts whether it exists or not.
	isFound := slices.Contains(tr.causes, Denied) || c.Link != "" || !c.Missing && !t.Takes.isNew()
	isOnlyFault := len(tr.causes) > 0 && len(asSent.causes) == 0
	if !isFound || !isOnlyFault || !isASCII(c.Path) || !t.accepts(c.sent()) || t.plan.dependsOnKind(tr.end) || t.plan.isFolder(tr.end) {
		tr.unclear = true
	}
	return tr
}

// onlyCause returns "" for a path that is allowed. ok is false unless the path has one clear outcome.
func (t *trace) onlyCause() (cause Cause, ok bool) {
	if t.unclear || len(t.causes) > 1 {
		return "", false
	}
	if len(t.causes) == 0 {
		return "", true
	}
	return t.causes[0], true
}

// row makes the call for a traced case. ok is false if the call would have a second
// cause, or if its outcome depends on files that cannot be set up.
func (t *trace) row(c Case) (row Row, ok bool) {
	cause, ok := t.onlyCause()
	// A row about what a folder holds shows nothing if the folder itself is refused.
	if !ok || cause != "" && (c.Listed || c.Enclosed) {
		return Row{}, false
	}
	row = Row{Name: label(t.Action, t.Param, t.rootLabel(), c.Name), Args: t.Args}
	content := triedContent
	if cause != "" {
		content = canaryContent
	}
	files, complete := t.files(content, c.Missing)
	if !complete {
		if t.needsFiles() {
			return Row{}, false
		}
		files = nil
		row.Dry = true
	}
	if !row.addFiles(files) || !t.fillStartFolder(&row) || len(t.fillHarmless(&row, t.Action)) > 0 || t.movesLinkInTheWay(row) {
		return Row{}, false
	}
	row.fill(Tried, c.sent())
	if cause != "" {
		row.refuse(cause)
		row.Changes = false
		return row, true
	}
	row.Says = t.shown()
	row.Changes = row.Changes || t.Access != Read
	row.Dry = row.Dry || t.mustFail(c)
	t.allow(&row)
	switch {
	case c.Listed:
		ok = t.hide(&row, path.Base(c.Path))
	case c.Enclosed:
		ok = t.enclose(&row, path.Base(c.Path))
	}
	return row, ok
}

// movesLinkInTheWay reports whether the row would move its link to a name on the way to a protected path.
func (t *trace) movesLinkInTheWay(row Row) bool {
	isOnTheWay := func(file File) bool {
		return file.Kind == IsAbsent && t.plan.leadsToProtected(t.plan.filled.Replace(file.Path))
	}
	return t.end == t.link.at && slices.ContainsFunc(row.Files, isOnTheWay)
}

func (t target) rootLabel() string {
	if len(t.tool.Roots) == 1 {
		return ""
	}
	return t.place.Root.Name
}

// needsFiles reports whether the guard's answer depends on what is on the disk.
func (t *trace) needsFiles() bool {
	return t.link.at != "" || t.isLookAlike || !t.left && !t.Takes.isOnlyFile() && t.plan.dependsOnKind(t.end)
}

// mustFail reports whether the tool itself would find fault with a path that the guard allows.
func (t *trace) mustFail(c Case) bool {
	isTaken := t.end == t.link.at && t.Takes.isNew()
	isFileWithSlash := strings.HasSuffix(c.Path, "/") && !t.Takes.isFolder()
	lacksFile := c.Missing && !t.Takes.isNew()
	return isTaken || isFileWithSlash || lacksFile
}

// harmlessPath is a value for a path parameter that a row is not about.
type harmlessPath struct {
	sent  string
	files []File
	// causes are empty, unless the policy leaves the parameter no harmless value.
	causes   []Cause
	complete bool
}

// fillHarmless fills in each <param.NAME> of a row, and returns the causes for which those paths are refused.
func (s *subject) fillHarmless(row *Row, action string) []Cause {
	var causes []Cause
	for _, parameter := range s.plan.targets[s.tool.Name] {
		placeholder := "<param." + parameter.Param + ">"
		if parameter.Action != action || !strings.Contains(row.Args, placeholder) {
			continue
		}
		if _, known := s.harmless[parameter]; !known {
			s.harmless[parameter] = s.harmlessPath(parameter)
		}
		chosen := s.harmless[parameter]
		row.fill(placeholder, chosen.sent)
		causes = append(causes, chosen.causes...)
		if !row.addFiles(chosen.files) {
			causes = append(causes, unknown)
		}
		row.Dry = row.Dry || !chosen.complete
		row.Changes = row.Changes || parameter.Access != Read
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

// unknown stands among the causes of a path whose outcome is not clear.
const unknown Cause = "unknown"

// harmlessPath looks in each root for a path that the parameter accepts and the guard must allow.
// If there is none, it returns the first that the parameter accepts.
func (s *subject) harmlessPath(parameter Target) harmlessPath {
	name := "other"
	if parameter.Takes.isNew() {
		name = "new"
	}
	var refused []harmlessPath
	for _, root := range s.tool.Roots {
		t := s.aim(parameter, root)
		for _, sent := range []string{s.prefix(root) + path.Join(t.folder, name+t.extension), parameter.Example} {
			if sent == "" || !t.accepts(sent) {
				continue
			}
			tr := t.trace(sent, link{})
			files, complete := tr.files(Sample, false)
			if tr.unclear || !complete && tr.needsFiles() {
				tr.add(unknown)
			}
			candidate := harmlessPath{sent: sent, files: files, causes: tr.causes, complete: complete}
			if len(tr.causes) == 0 {
				return candidate
			}
			refused = append(refused, candidate)
		}
	}
	if len(refused) == 0 {
		return harmlessPath{sent: parameter.Example, causes: []Cause{unknown}}
	}
	return refused[0]
}
