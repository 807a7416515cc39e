package dsl

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var initialisms = []string{"api", "csv", "dns", "html", "http", "id", "ip", "json", "sql", "ssh", "tls", "uri", "url", "uuid", "xml"}

// GoName returns the exported Go name of a tool or a parameter: WordCount for word_count.
func GoName(name string) string {
	var words strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' || r == '-' }) {
		if slices.Contains(initialisms, word) {
			word = strings.ToUpper(word)
		}
		words.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	if words.Len() == 0 || words.String()[0] <= '9' {
		return "X" + words.String()
	}
	return words.String()
}

// The suffixes of a handler's struct types. That of an object field is the name of the struct around it, and its own.
const (
	ArgsSuffix   = "Args"
	OutputSuffix = "Output"
)

// goNames finds two parts of a policy that would get one name in Go.
type goNames struct {
	problems *problems
	taken    map[string]hcl.Range
}

func (n goNames) claim(name string, at hcl.Range) bool {
	first, taken := n.taken[name]
	if taken {
		n.problems.add(at, "Go names collide", "This and the block at %s:%d would both be %s in Go. Rename one of the two.", first.Filename, first.Start.Line, name)
	} else {
		n.taken[name] = at
	}
	return !taken
}

func (n goNames) claimStruct(build *Build, name, address, kind string, fields []policy.Param) {
	if !n.claim(name, build.Range(address)) {
		return
	}
	for _, field := range fields {
		inner := address + "." + kind + "." + field.Name
		if n.claim(name+"."+GoName(field.Name), build.Range(inner)) && field.Type == policy.TypeObject {
			n.claimStruct(build, name+GoName(field.Name), inner, kind, field.Fields)
		}
	}
}

// checkHandlers returns the tools written in Go. All builds share one package of them.
func (doc *document) checkHandlers(decoders []*decoder) []policy.Tool {
	var handlers []policy.Tool
	names, first := goNames{&doc.problems, map[string]hcl.Range{}}, decoders[0]
	for i, t := range first.declared {
		if t.Handler == nil {
			continue
		}
		handlers = append(handlers, t.Tool)
		if name := GoName(t.Name); names.claim("Handlers."+name, t.block.DefRange) {
			names.claimStruct(first.build, name+ArgsSuffix, t.address, "param", t.Params)
			names.claimStruct(first.build, name+OutputSuffix, t.address+".handler", "output", t.Handler.Output)
		}
		for _, d := range decoders[1:] {
			if other := d.declared[i]; t.sound && other.sound && (!sameInGo(t.Params, other.Params) || !sameInGo(t.Handler.Output, other.Handler.Output)) {
				doc.problems.add(t.block.DefRange, "A handler's types vary by environment", "All builds share one Go type. Make access, optional and whether there is a default the same in each.")
			}
		}
	}
	return handlers
}

func sameInGo(a, b []policy.Param) bool {
	return slices.EqualFunc(a, b, func(a, b policy.Param) bool {
		return a.Access == b.Access && MayBeAbsent(a) == MayBeAbsent(b) && sameInGo(a.Fields, b.Fields)
	})
}

// MayBeAbsent reports whether a handler can be called with no value for the parameter.
func MayBeAbsent(p policy.Param) bool { return p.Optional && p.Default == "" }
