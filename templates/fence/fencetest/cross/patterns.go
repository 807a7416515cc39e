package cross

import (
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
	// Each of the three meets other checks, so each gets every pattern.
	var readers, writers, removers []target
	for _, t := range targets {
		switch {
		case t.Access == Read:
			readers = append(readers, t)
		case t.whyUnwritable(root.Name) != "":
		case t.Takes == TakesTree:
			removers = append(removers, t)
		default:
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
		// Each class has a syntax of its own to get wrong.
		if seenShapes[shape] && !strings.Contains(text, "[") {
			try.forms = forms[:1]
		}
		seenShapes[shape] = true
		if turn == 0 || strings.HasPrefix(text, "!") {
			for _, t := range slices.Concat(readers, writers, removers) {
				r[t.subject] = append(r[t.subject], try.rows(t)...)
			}
			continue
		}
		r.addInTurn(try, readers, turn)
		r.addInTurn(try, writers, turn)
		r.addInTurn(try, removers, turn)
	}
}

// plainText matches the ASCII characters of a pattern that stand for themselves. What is left is its shape.
var plainText = regexp.MustCompile(`[^*?\[\]\\/![:^ascii:]]+`)

// addInTurn gives each form to one target. It passes the turn on if a target can take no row, as only a listing takes some forms.
func (r patternRows) addInTurn(try patternTrial, targets []target, turn int) {
	for _, form := range try.forms {
		single := patternTrial{list: try.list, pattern: try.pattern, forms: []Case{form}}
		for i := range targets {
			t := targets[(turn+i)%len(targets)]
			if rows := single.rows(t); len(rows) > 0 {
				r[t.subject] = append(r[t.subject], rows...)
				break
			}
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
	adapt := t.adapter(p.pattern.Example)
	for _, written := range p.forms {
		for _, form := range adapt(written) {
			form.Name = p.list.name + " " + p.pattern.Text + " " + form.Name
			if row, ok := t.traceCase(form).row(form); ok {
				rows = append(rows, row)
			}
		}
	}
	return rows
}
