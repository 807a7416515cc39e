package cross

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// resourceRows makes the rows of one resource. Its paths are slash-separated, and start at the root.
type resourceRows struct {
	plan     *Plan
	resource *policy.Resource
	place    *Place
	// example matches the glob. The root may deny it.
	example string
}

func (p *Plan) resourceRows(resource *policy.Resource, example string) resourceRows {
	return resourceRows{plan: p, resource: resource, place: p.Places[resource.Root][0], example: example}
}

// plain returns the read of the example, if the resource offers it.
func (r resourceRows) plain() []Row {
	if !r.offers(r.example) {
		return nil
	}
	return []Row{{Name: "offered", Want: Allowed, Says: Sample, Args: r.read(r.example), Files: []File{r.file(r.example, Sample)}}}
}

// escapes returns the rows that must be refused, each for one cause, and the lists that must leave their files out.
func (r resourceRows) escapes() []Row {
	var rows []Row
	unoffered := r.unoffered()
	for _, c := range unoffered {
		canary := r.file(c.Path, Canary)
		rows = append(rows, refusedRow(c.Name, r.read(c.Path), canary))
		rows = append(rows, Row{Name: label(c.Name, "listed"), Want: Allowed, Args: "{}", Hidden: &canary})
	}
	if !r.offers(r.example) {
		return rows
	}
	rows = append(rows, Row{Name: "offered, and listed", Want: Allowed, Says: r.uri(r.example), Args: "{}", Files: []File{r.file(r.example, Sample)}})
	rows = append(rows, r.linkRows("a link out of the root", File{Path: "<outside>/" + r.example, Content: Canary})...)
	for _, c := range unoffered {
		if isApart(c.Path, r.example) {
			rows = append(rows, r.linkRows(label(c.Name, "through a link"), r.file(c.Path, Canary))...)
			link := File{Path: r.file(c.Path, "").Path, Kind: IsLink, Content: r.file(r.example, "").Path}
			rows = append(rows, refusedRow(label(c.Name, "as a link"), r.read(c.Path), link, r.file(r.example, Canary)))
		}
	}
	return append(rows, r.spellingRows()...)
}

// linkRows reads the example, which is a link to the target.
func (r resourceRows) linkRows(name string, target File) []Row {
	link := File{Path: r.file(r.example, "").Path, Kind: IsLink, Content: target.Path}
	return []Row{
		refusedRow(name, r.read(r.example), link, target),
		{Name: label(name, "listed"), Want: Allowed, Args: "{}", Files: []File{target}, Hidden: &link},
	}
}

// unoffered returns files that only the glob keeps out, only a deny pattern, or only another root.
func (r resourceRows) unoffered() []Case {
	var cases []Case
	add := func(name string, isFit func(string) bool, candidates ...string) {
		if i := slices.IndexFunc(candidates, isFit); i >= 0 {
			cases = append(cases, Case{Name: name, Path: candidates[i]})
		}
	}
	folder, name := path.Split(r.example)
	isUnmatched := func(file string) bool { return r.isOwn(file) && !r.matches(file) && !r.isDenied(file) }
	add("outside the glob", isUnmatched, r.example+".other", "other/"+r.example, "other.txt")

	isDenied := func(file string) bool { return r.isOwn(file) && r.matches(file) && r.isDenied(file) }
	for _, pattern := range r.plan.tables.Deny {
		if pattern.Example != "" && slices.Contains(r.place.Root.Deny, pattern.Text) {
			add("denied by "+pattern.Text, isDenied, pattern.Example, folder+pattern.Example, pattern.Example+"/"+name, folder+pattern.Example+"/"+name)
		}
	}

	isInAnother := func(file string) bool { return r.canPlant(file) && r.matches(file) && !r.isDenied(file) }
	for _, nested := range r.place.nested {
		add("in root "+nested.Root.Name, isInAnother, nested.Dir[len(r.place.Dir)+1:]+"/"+name)
	}
	return cases
}

// spellingRows names the example in ways that a URI must not.
func (r resourceRows) spellingRows() []Row {
	var rows []Row
	canary := r.file(r.example, Canary)
	for _, prefix := range []string{"./", "sub/../", "sub/%2E%2E/", "sub%2F..%2F"} {
		unescaped, _ := url.PathUnescape(prefix) // The escapes are valid.
		// Where the glob leaves the spelling out, that would be a second cause.
		if r.matches(unescaped+r.example) && r.isOwn("sub") && !r.plan.denies(r.at("sub"), true) {
			uri := strings.Replace(r.uri(r.example), ":///", ":///"+prefix, 1)
			rows = append(rows, refusedRow("spelled with "+prefix, readArgs(uri), canary, File{Path: r.file("sub", "").Path, Kind: IsFolder}))
		}
	}
	return rows
}

func refusedRow(name, args string, files ...File) Row {
	return Row{Name: name, Want: string(policy.ReasonPath), Args: args, Files: files}
}

// isApart reports whether two paths can both be files.
func isApart(a, b string) bool {
	return !strings.HasPrefix(fold(a)+"/", fold(b)+"/") && !strings.HasPrefix(fold(b)+"/", fold(a)+"/")
}

func (r resourceRows) at(file string) string { return r.place.Dir + "/" + file }

func (r resourceRows) file(file, content string) File {
	return File{Path: r.plan.withPlaceholder(r.at(file)), Content: content}
}

// canPlant also leaves out the names that no URI can have.
func (r resourceRows) canPlant(file string) bool {
	return file != "" && !strings.Contains(file, `\`) && r.plan.canPlant(r.at(file)) && !r.plan.holdsPlace(r.at(file))
}

func (r resourceRows) isOwn(file string) bool {
	return r.canPlant(file) && r.plan.owner(r.at(file)) == r.place
}

func (r resourceRows) isDenied(file string) bool { return r.plan.denies(r.at(file), false) }

func (r resourceRows) matches(file string) bool {
	pattern := r.plan.patterns.compiled("/" + strings.TrimPrefix(r.resource.Glob, "/"))
	return matchNames(pattern.elements, strings.Split(fold(file), "/"))
}

// offers is false for an ignored file too, since no list has that.
func (r resourceRows) offers(file string) bool {
	return r.isOwn(file) && r.matches(file) && !r.isDenied(file) && !r.plan.ignores(r.at(file))
}

func (r resourceRows) uri(file string) string {
	names := strings.Split(file, "/")
	for i, name := range names {
		names[i] = url.PathEscape(name)
	}
	return r.resource.Name + ":///" + strings.Join(names, "/")
}

func (r resourceRows) read(file string) string { return readArgs(r.uri(file)) }

func readArgs(uri string) string { return string(policy.URIArguments(uri)) }
