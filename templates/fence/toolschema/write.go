package toolschema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Writer writes parts of a schema, with no $schema, and with each reference leading into $defs.
type Writer struct {
	view loosened
	// forInput applies the rules that clients have for an input schema.
	forInput bool
	// targets are the nodes that were referred to, and labels their names in $defs.
	targets []*Node
	labels  map[*Node]string
	taken   map[string]bool
}

func newWriter(view loosened) *Writer {
	return &Writer{view: view, labels: map[*Node]string{}, taken: map[string]bool{}}
}

// foreignSyntax finds what Go and Python have in a pattern and JavaScript lacks: flags, (?P<name>, \A, \z and POSIX classes.
var foreignSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*(?:\(\?[a-zA-Z]|\\[AzZQ]|\[:\^?[a-z]+:\])`)
})

// InputWriter returns a writer of input schemas that every client takes: one type in
// each place, items on each array, and properties even when there are none.
func (s *Schema) InputWriter() *Writer {
	w := newWriter(s.loosen(func(k keyword) bool {
		return k.hasPattern(func(pattern string) bool { return foreignSyntax().MatchString(pattern) })
	}))
	w.forInput = true
	return w
}

// notInDraft7 are the keywords that a validator of draft 7 does not know.
var notInDraft7 = []string{
	"prefixItems", "minContains", "maxContains", "unevaluatedItems", "unevaluatedProperties", "dependentRequired", "dependentSchemas",
}

// Output returns the schema as that of a result. Clients validate results against it, some by draft 7 and some
// by 2020-12, whatever it declares. So it has only what both read alike, and accepts every result that the schema does.
func (s *Schema) Output(isPortable func(pattern string) bool) *Value {
	w := newWriter(s.loosen(func(k keyword) bool {
		isEmptyEnum := k.name == "enum" && len(k.value.Items) == 0
		return isEmptyEnum || slices.Contains(notInDraft7, k.name) || k.hasPattern(func(pattern string) bool { return !isPortable(pattern) })
	}))
	root := w.Write(s.Root)
	root.Set("type", Text(string(Object)))
	w.AddDefinitions(root)
	return root
}

// Write returns a node as a schema object that the caller may change, leaving out the named keywords.
func (w *Writer) Write(n *Node, without ...string) *Value {
	written := &Value{Kind: Object}
	for _, k := range w.view.keywords(n) {
		if !slices.Contains(without, k.name) {
			written.Add(k.name, w.keyword(k))
		}
	}
	if w.forInput {
		fitClients(written, n)
	}
	return written
}

func (w *Writer) keyword(k keyword) *Value {
	switch forms[k.name] {
	case formSchema:
		n := k.children[0].node
		isBoolean := n.isFalse || len(n.keywords) == 0
		switch {
		case k.name == "$ref":
			return Text("#" + definitionsPath + w.label(n))
		case isBoolean && strings.HasSuffix(k.name, "Properties"):
			return &Value{Kind: Boolean, Text: strconv.FormatBool(!n.isFalse)}
		}
		return w.Write(n)
	case formSchemaList:
		list := &Value{Kind: Array}
		for _, c := range k.children {
			list.Items = append(list.Items, w.Write(c.node))
		}
		return list
	case formSchemaMap:
		byName := &Value{Kind: Object}
		for _, c := range k.children {
			byName.Add(c.name, w.Write(c.node))
		}
		return byName
	}
	return k.value
}

// label returns the node's name in $defs. It has no character that a reference would have to escape.
func (w *Writer) label(n *Node) string {
	if label, ok := w.labels[n]; ok {
		return label
	}
	label := strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, n.label)
	if label == "" || w.taken[label] {
		// No other label has a full stop.
		label += "schema." + strconv.Itoa(len(w.targets)+1)
	}
	w.labels[n] = label
	w.taken[label] = true
	w.targets = append(w.targets, n)
	return label
}

// AddDefinitions gives the root the $defs that the written parts refer to.
func (w *Writer) AddDefinitions(root *Value) {
	definitions := &Value{Kind: Object}
	// Writing one target may add others.
	for i := 0; i < len(w.targets); i++ {
		definitions.Add(w.labels[w.targets[i]], w.Write(w.targets[i]))
	}
	if len(definitions.Members) > 0 {
		root.Set("$defs", definitions)
	}
}

// keywordsOfType are those that move into a type's own branch when a list of types is split.
var keywordsOfType = map[Kind][]string{
	Array:  {"prefixItems", "items", "minItems", "maxItems", "uniqueItems"},
	Object: {"properties", "patternProperties", "additionalProperties", "required"},
}

// fitClients applies the rules for input schemas to one written node.
func fitClients(written *Value, n *Node) {
	if prefix := n.Children("prefixItems"); len(prefix) > 0 && n.Child("items").IsFalse() {
		// A reader of draft 7 would apply the "false" to every item.
		written.Delete("items")
		if !n.Has("maxItems") || n.Value("maxItems").Int() > len(prefix) {
			written.Set("maxItems", Count(len(prefix)))
		}
	}
	kinds := n.Types()
	if len(kinds) == 1 {
		completeType(written, kinds[0])
	}
	if len(kinds) <= 1 {
		return
	}
	branches := &Value{Kind: Array}
	for _, kind := range kinds {
		branch := &Value{Kind: Object}
		branch.Add("type", Text(string(kind)))
		for _, name := range keywordsOfType[kind] {
			if value := written.Get(name); value != nil {
				branch.Add(name, value)
			}
		}
		written.Delete(keywordsOfType[kind]...)
		completeType(branch, kind)
		branches.Items = append(branches.Items, branch)
	}
	written.Delete("type")
	written.Constrain("anyOf", branches)
}

func completeType(written *Value, kind Kind) {
	written.Set("type", Text(string(kind)))
	if kind == Array && written.Get("items") == nil {
		written.Add("items", &Value{Kind: Object})
	}
	if kind == Object && written.Get("properties") == nil {
		written.Add("properties", &Value{Kind: Object})
	}
}

// Constrain sets a keyword of a written schema. A value that the keyword already has moves into allOf, so both hold.
func (v *Value) Constrain(name string, value *Value) {
	if earlier := v.Get(name); earlier != nil {
		all := &Value{Kind: Array}
		if existing := v.Get("allOf"); existing != nil {
			all.Items = slices.Clone(existing.Items)
		}
		all.Items = append(all.Items, &Value{Kind: Object, Members: []Member{{Name: name, Value: earlier}}})
		v.Set("allOf", all)
	}
	v.Set(name, value)
}
