package drift

import (
	"net/url"
	"strconv"
	"strings"
)

// addNamedTargets finds the schemas that a reference can name by their $id or $anchor.
func (r *reader) addNamedTargets(source any) {
	switch source := source.(type) {
	case list:
		for _, item := range source {
			r.addNamedTargets(item)
		}
	case object:
		if id, ok := source["$id"].(string); ok {
			r.addTarget(id, source)
		}
		if anchor, ok := source["$anchor"].(string); ok {
			r.addTarget("#"+anchor, source)
		}
		for _, member := range source {
			r.addNamedTargets(member)
		}
	}
}

// addTarget makes a name that is given twice lead to nothing, so that the order of a map cannot decide.
func (r *reader) addTarget(name string, source object) {
	switch {
	case name == "#" || strings.HasPrefix(name, "#/"):
		// Some generators give each schema its own pointer as $id.
	case r.targets[name] != nil:
		r.targets[name] = &schema{}
	default:
		r.targets[name] = &schema{source: source}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// target follows a reference, which must be a name in the same document, or a JSON pointer into it.
func (r *reader) target(reference string) *schema {
	r.work.spend(len(reference) / bytesInStep)
	if known := r.targets[reference]; known != nil {
		return known
	}
	pointer, isLocal := strings.CutPrefix(reference, "#/")
	pointer, err := url.PathUnescape(pointer)
	if !isLocal || err != nil {
		r.work.fail(errUnreadable)
		return nil
	}
	var source any = r.document
	for step := range strings.SplitSeq(pointer, "/") {
		source = child(source, pointerEscapes.Replace(step))
	}
	r.targets[reference] = &schema{source: source}
	return r.targets[reference]
}

// child returns a member or an element, or nil if there is none.
func child(parent any, step string) any {
	switch parent := parent.(type) {
	case object:
		return parent[step]
	case list:
		index, err := strconv.Atoi(step)
		if err == nil && index >= 0 && index < len(parent) {
			return parent[index]
		}
	}
	return nil
}
