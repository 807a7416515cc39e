package policy

import (
	"path"
	"slices"
	"strings"
	"time"
)

// Resource offers the files of one root that match a glob, as MCP resources.
type Resource struct {
	// Name is also the scheme of its URIs.
	Name        string
	Description string
	// Root names the root. If that has several folders, only the first is offered.
	Root string
	// Glob must match the whole of a file's path from the root. See [ParseGlob].
	Glob string
	// Scopes, Roles and Timeout are as for a [Tool].
	Scopes  []string
	Roles   []string
	Timeout time.Duration
}

const useListedURI = "Use a URI from the list of resources."

// Resource returns the named resource, or nil.
func (p *Policy) Resource(name string) *Resource {
	return find(p.Resources, func(r Resource) bool { return r.Name == name })
}

// admitResource resolves the URI of a call to a resource's tool. A call that has none asks for the list.
func (r *Reach) admitResource(call *Call, resolve Resolver) *Refusal {
	uri := call.Fields[URIParam]
	if uri == nil {
		return nil
	}
	resource := r.tool.Resource
	relative, refusal := resource.parseURI(uri.Text)
	if refusal != nil {
		return refusal
	}
	// The reach leaves out a missing folder, and the root's next one must not take its URIs.
	if len(r.places) == 0 || r.places[0] != r.layout.byRoot[resource.Root][0] {
		return resource.refuse(uri.Text, ".root", "is in a folder that was missing when the server started")
	}
	// The name is judged before the disk is asked, so that a refusal cannot tell what is at any other name.
	if !resource.Matches(relative) {
		return resource.refuseUnoffered(uri.Text, ".glob")
	}
	file, refusal := resolve(Join(r.places[0].Name(), relative), Read)
	if refusal == nil {
		file = file.AsFile()
		refusal = file.Check(Read)
	}
	call.Resolved[uri] = file
	if refusal != nil {
		return resource.reworded(uri.Text, refusal)
	}
	// A link may lead to a file that the glob leaves out.
	if file.resolved.owner != r.places[0] || !resource.Matches(file.Relative()) {
		return resource.refuseUnoffered(uri.Text, ".glob")
	}
	return nil
}

// reworded turns the refusal of a path into that of its URI, which shows no host path.
func (r *Resource) reworded(uri string, ofPath *Refusal) *Refusal {
	refusal := r.refuseUnoffered(uri, ".root")
	if !strings.HasPrefix(ofPath.Rule, resourcePrefix) {
		refusal.Rule = ofPath.Rule
		refusal.Pattern = ofPath.Pattern
	}
	return refusal
}

func (r *Resource) refuseUnoffered(uri, attribute string) *Refusal {
	return r.refuse(uri, attribute, "is not among the files that "+r.Name+" offers")
}

func (r *Resource) refuse(uri, attribute, problem string) *Refusal {
	return &Refusal{
		Reason: ReasonPath,
		Cause:  quote(uri) + " " + problem,
		Next:   useListedURI,
		Rule:   resourcePrefix + r.Name + attribute,
	}
}

// ParseGlob parses the glob of a resource. It has the syntax of a gitignore pattern that starts
// with a slash, but a match of a folder does not extend to what the folder holds.
func ParseGlob(glob string) (Pattern, error) {
	return ParsePattern("/" + strings.TrimPrefix(glob, "/"))
}

// Matches reports whether the glob matches the slash-separated path of a file in the root.
// As in any pattern, letter case is ignored. It says nothing of the root's own rules. A glob with a mistake matches nothing.
func (r *Resource) Matches(relative string) bool {
	pattern, err := ParseGlob(r.Glob)
	return err == nil && matchElements(pattern.Segments, strings.Split(Fold(relative), "/"))
}

// MayMatchBelow reports whether the glob can match a file below a folder of the root, so that a listing can skip the others.
func (r *Resource) MayMatchBelow(folder string) bool {
	pattern, err := ParseGlob(r.Glob)
	if err != nil {
		return false
	}
	if path.Clean(folder) == "." {
		return true
	}
	elements := strings.Split(Fold(folder), "/")
	segments := pattern.Segments
	if anyDepth := slices.Index(segments, AnyDepth); anyDepth >= 0 && anyDepth <= len(elements) {
		return matchElements(segments[:anyDepth], elements[:anyDepth])
	}
	return len(elements) < len(segments) && matchElements(segments[:len(elements)], elements)
}
