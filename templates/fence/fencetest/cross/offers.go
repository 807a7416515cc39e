package cross

// This file has the rows of resources and prompts. Their tables name the hidden tool of each, such as "resource.runbooks".

import (
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// OfferRows returns the rows of each resource and prompt on stdio, those of remote callers, and the policy's tests of them.
func (p *Plan) OfferRows() []Table {
	var tables []Table
	for _, offer := range p.tables.Offers {
		tool := p.policy.OfferTool(offer.Tool)
		var plain []Row
		if tool.Resource != nil {
			r := p.resourceRows(tool.Resource, offer.Example)
			plain = r.plain()
			tables = append(tables, Table{Tool: offer.Tool, Rows: slices.Concat(plain, r.escapes())})
		} else if len(tool.Prompt.Attach) == 0 && offer.Args != "" {
			// What a prompt attaches depends on its arguments, so only a test block can say what it must get.
			plain = []Row{{Name: "filled in", Want: Allowed, Args: offer.Args}}
			tables = append(tables, Table{Tool: offer.Tool, Rows: plain})
		}
		for _, caller := range p.tables.Callers {
			tables = append(tables, p.asCaller(tool, caller, plain))
		}
	}
	for _, test := range p.tables.OfferTests {
		tables = append(tables, p.declaredOffer(test))
	}
	return slices.DeleteFunc(tables, func(table Table) bool { return len(table.Rows) == 0 })
}

// asCaller returns the rows that pass on stdio, as a remote caller must find them.
func (p *Plan) asCaller(tool *policy.Tool, caller Caller, plain []Row) Table {
	lists := [][]string{tool.Roles}
	for _, root := range tool.Roots {
		lists = append(lists, p.policy.Root(root).Roles)
	}
	table := Table{Tool: tool.Name, Remote: &Remote{Name: caller.Name, Claims: caller.Claims, HasScopes: true, IsTurnedAway: caller.Mode == ""}}
	isAboutIt := func(roles []string) bool { return slices.Equal(roles, caller.About) }
	if len(caller.About) > 0 && !slices.ContainsFunc(lists, isAboutIt) {
		return table
	}
	isClosed := caller.Mode == "" || slices.ContainsFunc(lists, func(roles []string) bool { return !caller.isAmong(roles) })
	for _, row := range plain {
		if isClosed {
			row.Want = outOfScope
			row.Says = ""
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// declaredOffer sets up the file of each URI that a test block reads. It gives no row if an allowed one cannot be set up.
func (p *Plan) declaredOffer(test Test) Table {
	table := Table{Mode: test.Mode, Tool: test.Tool}
	if test.Claims != "" {
		table.Remote = &Remote{Name: "caller", Claims: test.Claims, IsTurnedAway: test.Mode == ""}
	}
	row := Row{Name: test.Name, Want: test.Want, Args: test.Args}
	for _, uri := range test.Paths {
		file, canPlant := p.fileOfURI(uri)
		if canPlant && !row.addFiles([]File{file}) || !canPlant && test.Want == Allowed {
			return table
		}
	}
	table.Rows = []Row{row}
	return table
}

func (p *Plan) fileOfURI(uri string) (file File, canPlant bool) {
	resource := p.policy.ResourceOf(uri)
	if resource == nil {
		return File{}, false
	}
	relative, err := url.PathUnescape(strings.TrimLeft(uri[len(resource.Name+":"):], "/"))
	at := p.Places[resource.Root][0].Dir + "/" + relative
	if err != nil || !fs.ValidPath(relative) || !p.canPlant(at) || p.holdsPlace(at) {
		return File{}, false
	}
	return File{Path: p.withPlaceholder(at), Content: Sample}, true
}
