package policy

import (
	"net/url"
	"strings"
	"unicode/utf8"
)

// ResourceOf returns the resource whose name is the URI's scheme, or nil.
func (p *Policy) ResourceOf(uri string) *Resource {
	return find(p.Resources, func(r Resource) bool {
		_, hasScheme := r.cutScheme(uri)
		return hasScheme
	})
}

// RefuseURI refuses a URI that has the scheme of no resource.
func RefuseURI(uri string) *Refusal {
	return &Refusal{Reason: ReasonPath, Cause: quote(uri) + " is no resource of this server", Next: useListedURI}
}

// URI returns the URI of a file, given its slash-separated path from the root. The URI has no
// host, since clients change a host's letter case. It returns "" for a name that no URI can have.
func (r *Resource) URI(relative string) string {
	elements := strings.Split(relative, "/")
	for i, element := range elements {
		if !isPlainName(element) {
			return ""
		}
		elements[i] = url.PathEscape(element)
	}
	return r.Name + ":///" + strings.Join(elements, "/")
}

// URITemplate returns the RFC 6570 template of the resource's URIs.
func (r *Resource) URITemplate() string { return r.Name + ":///{+path}" }

// cutScheme returns what follows the resource's scheme, which may be in any ASCII letter case.
func (r *Resource) cutScheme(uri string) (rest string, hasScheme bool) {
	scheme, rest, hasColon := strings.Cut(uri, ":")
	return rest, hasColon && len(scheme) == len(r.Name) && strings.EqualFold(scheme, r.Name)
}

// parseURI returns the path that a URI names. The path may follow one, two or three slashes, since clients
// rewrite the one form into the other. It is not parsed with net/url, which would take its first element for a host.
func (r *Resource) parseURI(uri string) (string, *Refusal) {
	rest, hasScheme := r.cutScheme(uri)
	escaped := strings.TrimLeft(rest, "/")
	slashes := len(rest) - len(escaped)
	switch {
	case !hasScheme || slashes < 1 || slashes > 3:
		return "", r.refuse(uri, "", "does not start with "+r.Name+":///")
	case len(escaped) > 3*MaxPathLength:
		return "", r.refuse(uri, "", "is too long")
	case strings.ContainsAny(escaped, "?#"):
		return "", r.refuse(uri, "", `has a query or a fragment; in a file's name, write "%3F" for "?" and "%23" for "#"`)
	}
	elements := strings.Split(escaped, "/")
	for i, element := range elements {
		name, err := url.PathUnescape(element)
		if err != nil {
			return "", r.refuse(uri, "", `has a "%" that starts no escape; in a file's name, write "%25"`)
		}
		if strings.Contains(name, "/") {
			return "", r.refuse(uri, "", `has a slash written as "%2F"; a prompt's argument in a URI is one name, not a path`)
		}
		if !isPlainName(name) {
			return "", r.refuse(uri, "", "has an element that is not the name of a file or a folder")
		}
		elements[i] = name
	}
	return strings.Join(elements, "/"), nil
}

// isPlainName reports whether the text names one entry of a folder on every system.
func isPlainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\\\x00") && utf8.ValidString(name)
}
