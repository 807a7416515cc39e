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
	isSeparator := func(r rune) bool { return r == '_' || r == '-' }
	for word := range strings.FieldsFuncSeq(name, isSeparator) {
		if slices.Contains(initialisms, word) {
			word = strings.ToUpper(word)
		}
		words.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	// A Go name cannot be empty or start with a digit.
	if words.Len() == 0 || words.String()[0] <= '9' {
		return "X" + words.String()
	}
	return words.String()
}

// A handler's struct types are named by its [GoName] and one of these suffixes, as in WordCountArgs.
// The struct of an object field is named by the struct around it and the field, as in WordCountArgsRange.
const (
	ArgsSuffix   = "Args"
	OutputSuffix = "Output"
)

// checkGoNames reports two parts of the handlers that would get the same name in Go.
// All builds share one package of handlers, so any one decoder will do.
func (doc *document) checkGoNames(d *decoder) {
	names := goNames{problems: &doc.problems, build: d.build, taken: map[string]hcl.Range{}}
	for _, t := range d.tools {
		if t.Abilities().Kind != policy.KindHandler {
			continue
		}
		name := GoName(t.Name)
		if names.take("Handlers."+name, t.body.block.DefRange) {
			names.takeStruct(name+ArgsSuffix, t.body.address, paramBlock, t.Params)
			names.takeStruct(name+OutputSuffix, t.body.address+".handler", outputBlock, t.Handler.Output)
		}
	}
}

// goNames records the names of the types, fields and methods that will be generated.
type goNames struct {
	problems *problems
	build    *Build
	// taken has the block that each name comes from.
	taken map[string]hcl.Range
}

// take records a name, and reports whether it was free. If it was not, that is a problem.
func (n goNames) take(name string, at hcl.Range) bool {
	if first, taken := n.taken[name]; taken {
		n.problems.add(at, "Go names collide",
			"This and the block at %s would both be %s in Go. Rename one of the two.", fileAndLine(first), name)
		return false
	}
	n.taken[name] = at
	return true
}

// takeStruct records the names of the struct for the block at an address, of its fields, and of the structs in those.
func (n goNames) takeStruct(name, address string, fieldBlock *blockType, fields []policy.Param) {
	if !n.take(name, n.build.Range(address)) {
		return
	}
	for _, field := range fields {
		fieldAddress := address + "." + fieldBlock.name + "." + field.Name
		free := n.take(name+"."+GoName(field.Name), n.build.Range(fieldAddress))
		if free && field.Type == policy.TypeObject {
			n.takeStruct(name+GoName(field.Name), fieldAddress, fieldBlock, field.Fields)
		}
	}
}
