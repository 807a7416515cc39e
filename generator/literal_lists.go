package generator

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

// Each tool has a list of roots and one of modes. Spelled out for every tool, they would make the
// compiled policy grow as tools times roots, and a new root would change every tool in it.
//
// So a list that the policy states once, as a default or in a local, is one variable in Go. Lists
// that are only equal by chance stay apart. If they shared a variable, a branch that widens it
// would also widen a tool that another branch adds, once git has merged the two.

// sharedAttributes are the attributes of a tool whose lists can be shared.
var sharedAttributes = []struct {
	name string
	// field is that of policy.Tool.
	field string
	// byDefault is the variable for the tools that leave the attribute out.
	byDefault string
}{
	{name: "roots", field: "Roots", byDefault: "defaultRoots"},
	{name: "modes", field: "Modes", byDefault: "defaultModes"},
}

// toolField is one field of one tool.
type toolField struct {
	tool  string
	field string
}

// listSource is where the policy states a list. One of its fields is set.
type listSource struct {
	// byDefault is the variable of a default.
	byDefault string
	// local is the name of a local.
	local string
}

// toolLists has the source of each list that a tool's block does not spell out.
type toolLists map[toolField]listSource

func toolListsOf(config *dsl.Config) toolLists {
	lists := toolLists{}
	for _, block := range config.Syntax {
		if block.Type != "tool" {
			continue
		}
		for _, shared := range sharedAttributes {
			key := toolField{tool: block.Labels[0], field: shared.field}
			attribute := block.Body.Attributes[shared.name]
			if shared.name == "roots" && block.Body.Attributes["upstream"] != nil {
				// The tool has its upstream's roots, which are not the default ones even where they are equal.
				continue
			}
			if attribute == nil {
				lists[key] = listSource{byDefault: shared.byDefault}
			} else if name, ok := localName(attribute.Expr); ok {
				lists[key] = listSource{local: name}
			}
		}
	}
	return lists
}

// localName returns NAME, if the whole expression is local.NAME.
func localName(expression hclsyntax.Expression) (string, bool) {
	traversal, problems := hcl.AbsTraversalForExpr(expression)
	if problems.HasErrors() || len(traversal) != 2 || traversal.RootName() != "local" {
		return "", false
	}
	step, ok := traversal[1].(hcl.TraverseAttr)
	return step.Name, ok
}

// sharedLists collects the variables of one build.
type sharedLists struct {
	sources toolLists
	values  map[listSource][]string
}

func newSharedLists(sources toolLists) *sharedLists {
	return &sharedLists{sources: sources, values: map[listSource][]string{}}
}

// variableFor returns the code of the variable that holds a list of a tool, and whether there is one.
func (s *sharedLists) variableFor(tool, field string, list []string) (string, bool) {
	source, ok := s.sources[toolField{tool: tool, field: field}]
	if !ok {
		return "", false
	}
	if s.values[source] == nil {
		s.values[source] = list
	}
	// The resolved policy has the last word, should it differ from what the syntax suggests.
	if !slices.Equal(s.values[source], list) {
		return "", false
	}
	if source.local != "" {
		return "locals[" + quote(source.local) + "]", true
	}
	return source.byDefault, true
}

// declarations returns the statements that declare the variables which were asked for.
func (s *sharedLists) declarations() string {
	var code strings.Builder
	for _, shared := range sharedAttributes {
		if list := s.values[listSource{byDefault: shared.byDefault}]; list != nil {
			code.WriteString(shared.byDefault + " := []string" + textsOnSeveralLines(list) + "\n")
		}
	}
	var locals []string
	byName := func(a, b listSource) int { return strings.Compare(a.local, b.local) }
	for _, source := range slices.SortedFunc(maps.Keys(s.values), byName) {
		if source.local != "" {
			locals = append(locals, quote(source.local)+": "+textsOnSeveralLines(s.values[source]))
		}
	}
	if len(locals) > 0 {
		code.WriteString("locals := map[string][]string" + onSeveralLines(locals) + "\n")
	}
	return code.String()
}

// toolListCode matches the declarations of the variables, and each tool's lists however they are written.
var toolListCode = regexp.MustCompile(`(?s)var rules = .*?return policy\.Policy|(Roots|Modes): +(default\w+|locals\[.*?\]|\[\]string\{.*?\}),`)

// withoutToolLists returns what is left of a compiled policy without those, and without its layout.
func withoutToolLists(compiled []byte) string {
	rest := toolListCode.ReplaceAllString(string(compiled), "")
	return strings.Join(strings.Fields(rest), " ")
}
