package assist

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// maxReferenceTokens is the length of the longest reference: import["acme"]["deny"].
const maxReferenceTokens = 11

// reference is a namespace and the names after it, as far as they lead to a member.
type reference struct {
	path []string
	// ends has the index of the last token of each element of the path.
	ends []int
}

// referenceFrom reads the reference that starts at a token. It has at least one name.
func (o *outline) referenceFrom(first int) (r reference, ok bool) {
	if !o.startsReference(first) {
		return reference{}, false
	}
	r = reference{path: []string{o.source(o.tokens[first].Span)}, ends: []int{first}}
	length := 2
	if r.path[0] == "import" {
		length = 3
	}
	for len(r.path) < length {
		name, last, found := o.stepAt(r.ends[len(r.ends)-1] + 1)
		if !found {
			break
		}
		r.path = append(r.path, name)
		r.ends = append(r.ends, last)
	}
	return r, len(r.path) > 1
}

// startsReference reports whether a token is a namespace in an expression, which no "for" variable hides.
func (o *outline) startsReference(i int) bool {
	if o.kindAt(i) != hclsyntax.TokenIdent || o.kindAt(i-1) == hclsyntax.TokenDot {
		return false
	}
	t := o.tokens[i]
	text := o.source(t.Span)
	return t.role == roleValue && t.in.attribute != nil && slices.Contains(namespaces, text) && !t.loop.binds(text)
}

// stepAt reads .name or ["name"], and returns the index of its last token too.
func (o *outline) stepAt(i int) (name string, last int, ok bool) {
	found, next := o.wordAt(i + 1)
	switch {
	case o.kindAt(i) == hclsyntax.TokenDot && o.kindAt(i+1) == hclsyntax.TokenIdent:
		return found.text, i + 1, true
	case o.kindAt(i) == hclsyntax.TokenOBrack && o.kindAt(i+1) == hclsyntax.TokenOQuote && o.kindAt(next) == hclsyntax.TokenCBrack:
		return found.text, next, true
	}
	return "", 0, false
}

// memberAt returns what the reference, the key or the URI at a token names, and where that is written.
// On the "acme" of import.acme.deny, it is the import.
func (c *cursor) memberAt(i int) (m member, at Span, ok bool) {
	t := c.tokens[i]
	if t.role == roleKey && t.in.attribute != nil && slices.Contains(t.in.attribute.keys, i) {
		key, _ := c.wordAt(i)
		m, ok = named(c.keys(t.in), key.text)
		return m, key.at, ok
	}
	if m, at, ok = c.resourceAt(i); ok {
		return m, at, true
	}
	for first := i; first > i-maxReferenceTokens; first-- {
		r, found := c.referenceFrom(first)
		if !found || i > r.ends[len(r.ends)-1] {
			continue
		}
		length := len(r.path)
		if first < i && i <= r.ends[1] {
			length = 2
		}
		m, ok = c.find(t.in, r.path[:length])
		return m, Span{Start: c.tokens[first].Start, End: c.tokens[r.ends[length-1]].End}, ok
	}
	return member{}, Span{}, false
}

// pathBefore returns the start of a reference that ends in the dot at an index, as "import.acme." does. It is nil if there is none.
func (o *outline) pathBefore(dot int) []string {
	if o.startsReference(dot - 1) {
		return []string{o.source(o.tokens[dot-1].Span)}
	}
	for first := dot - 2; first > dot-maxReferenceTokens; first-- {
		if r, found := o.referenceFrom(first); found && r.ends[1] == dot-1 {
			return r.path[:2]
		}
	}
	return nil
}

// quote writes text as a string of HCL.
func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }
