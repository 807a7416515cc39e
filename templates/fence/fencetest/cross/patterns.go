package cross

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// patternList is the deny or the protect attribute.
type patternList struct {
	name     string
	of       func(*policy.Root) []string
	examples []Pattern
}

func (p *Plan) lists() []patternList {
	return []patternList{
		{name: "deny", of: func(root *policy.Root) []string { return root.Deny }, examples: p.tables.Deny},
		{name: "protect", of: func(root *policy.Root) []string { return root.Protect }, examples: p.tables.Protect},
	}
}

// PatternRows tries every pattern of every root, in each mode.
func (p *Plan) PatternRows() []Table {
	var tables []Table
	for _, mode := range p.tables.Modes {
		subjects := p.liveSubjects(mode)
		byRoot := map[string][]target{}
		for _, s := range subjects {
			for _, t := range s.targets() {
				byRoot[t.place.Root.Name] = append(byRoot[t.place.Root.Name], t)
			}
		}
		rows := patternRows{}
		for i := range p.policy.Roots {
			root := &p.policy.Roots[i]
			for _, list := range p.lists() {
				rows.addList(list, root, byRoot[root.Name], p.tables.Forms)
			}
		}
		for _, s := range subjects {
			tables = appendTable(tables, s, rows[s])
		}
	}
	return tables
}

// patternRows collects the rows of one mode.
type patternRows map[*subject][]Row

// addList tries the patterns of one list. Every target gets the first pattern and the exceptions,
// in every form. For the other patterns the targets take turns, and only the first pattern of each
// shape is sent in every form. So the rows grow with patterns plus targets, not with their product.
func (r patternRows) addList(list patternList, root *policy.Root, targets []target, forms []Case) {
	var readers, writers []target
	for _, t := range targets {
		if t.Access == Read {
			readers = append(readers, t)
		} else if t.whyUnwritable(root.Name) == "" {
			writers = append(writers, t)
		}
	}
	seenShapes := map[string]bool{}
	for turn, text := range list.of(root) {
		i := slices.IndexFunc(list.examples, func(pattern Pattern) bool { return pattern.Text == text })
		if i < 0 || list.examples[i].Example == "" {
			continue
		}
		shape := plainText.ReplaceAllString(text, "x")
		try := patternTrial{list: list, pattern: list.examples[i], forms: forms}
		if seenShapes[shape] {
			try.forms = forms[:1]
		}
		seenShapes[shape] = true
		if turn == 0 || strings.HasPrefix(text, "!") {
			for _, t := range slices.Concat(readers, writers) {
				r[t.subject] = append(r[t.subject], try.rows(t)...)
			}
			continue
		}
		r.addInTurn(try, readers, turn)
		r.addInTurn(try, writers, turn)
	}
}

// plainText matches the parts of a pattern that stand for themselves. What is left is its shape.
var plainText = regexp.MustCompile(`[^*?\[\]\\/!]+`)

// addInTurn passes the turn on if a target can take no row, as one with constraints may not.
func (r patternRows) addInTurn(try patternTrial, targets []target, turn int) {
	for i := range targets {
		t := targets[(turn+i)%len(targets)]
		if rows := try.rows(t); len(rows) > 0 {
			r[t.subject] = append(r[t.subject], rows...)
			return
		}
	}
}

// patternTrial is one pattern, and the forms in which to send its example.
type patternTrial struct {
	list    patternList
	pattern Pattern
	forms   []Case
}

func (p patternTrial) rows(t target) []Row {
	var rows []Row
	for _, form := range t.adapt(p.forms, p.pattern.Example) {
		form.Name = p.list.name + " " + p.pattern.Text + " " + form.Name
		tr := t.traceCase(form)
		row, ok := tr.row(form)
		if ok && form.Listed {
			ok = tr.hide(&row, path.Base(form.Path))
		}
		if ok {
			rows = append(rows, row)
		}
	}
	return rows
}

// hide adds a denied file to the folder that a row lists. It reports false if the row can show nothing about that file.
func (t *trace) hide(row *Row, name string) bool {
	at := path.Join(t.end, name)
	lists := t.Takes == TakesFolder && row.Want == Allowed && !row.Dry
	if !lists || !t.plan.denies(at, false) || !t.plan.canPlant(at) || t.plan.isFolder(at) || at == t.inner(triedContent) {
		return false
	}
	row.Hidden = &File{Path: t.plan.withPlaceholder(at), Kind: IsFile, Content: canaryContent}
	return true
}
