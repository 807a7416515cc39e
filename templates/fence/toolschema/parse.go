package toolschema

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// maxText is the length of the longest schema.
	maxText = 512 << 10
	// maxNodes is the most subschemas that a schema may have.
	maxNodes = 10_000
)

// Parse reads the schema of an object. Its error completes a sentence that starts with "the schema".
func Parse(text string) (*Schema, error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("is larger than %dKiB", maxText>>10)
	}
	document, err := Decode(text)
	if err != nil {
		return nil, err
	}
	s := &Schema{}
	r := reader{schema: s, nodes: map[*Value]*Node{}, named: map[string]*Value{}, refHidesSiblings: isBefore2019(document)}
	s.Root, err = r.node(document, document)
	if err != nil {
		return nil, err
	}
	if err := r.resolveReferences(); err != nil {
		return nil, err
	}
	if err := s.checkGraph(); err != nil {
		return nil, err
	}
	if flat, _ := s.Root.Flat(); !isObjectType(document.Get("type")) && !isObjectType(flat.Value("type")) {
		return nil, errors.New(`does not have the type "object"`)
	}
	s.Params = s.collectParams()
	s.validator = sync.OnceValues(s.compile)
	return s, nil
}

func isObjectType(types *Value) bool { return slices.Equal(texts(types), []string{string(Object)}) }

func isBefore2019(document *Value) bool {
	draft := document.Get("$schema")
	return draft != nil && strings.Contains(draft.Text, "/draft-0")
}

// reader makes the nodes of one schema.
type reader struct {
	schema *Schema
	nodes  map[*Value]*Node
	// named has the subschemas that have an $id, and by "#name" those that have an anchor.
	named      map[string]*Value
	references []reference
	// refHidesSiblings is set for the drafts in which the keywords beside a $ref constrain nothing.
	refHidesSiblings bool
}

// reference is a $ref whose target has not been looked for yet.
type reference struct {
	text string
	// base is the subschema from which a JSON pointer starts.
	base   *Value
	target *child
}

func (r *reader) node(source, base *Value) (*Node, error) {
	if n := r.nodes[source]; n != nil {
		return n, nil
	}
	if len(r.schema.nodes) >= maxNodes {
		return nil, fmt.Errorf("has more than %d subschemas", maxNodes)
	}
	n := r.schema.newNode()
	r.nodes[source] = n
	switch {
	case source.IsTrue():
		return n, nil
	case source.Kind == Boolean:
		n.isFalse = true
		n.keywords = []keyword{{name: "not", children: []child{{node: r.schema.newNode()}}}}
		return n, nil
	case source.Kind != Object:
		return nil, fmt.Errorf("has %.40s in place of a schema", source)
	}
	base = r.noteNames(source, base)
	hidesSiblings := r.refHidesSiblings && source.Get("$ref") != nil
	for _, member := range modernize(source).Members {
		k, err := r.keyword(member, base)
		if err != nil {
			return nil, err
		}
		isHidden := hidesSiblings && k.name != "$ref" && forms[k.name] != formAnnotation
		if forms[k.name] != 0 && !isHidden {
			n.keywords = append(n.keywords, k)
		}
	}
	return n, nil
}

// noteNames records the names by which a reference can find the subschema, and returns the base of those inside it.
func (r *reader) noteNames(source, base *Value) *Value {
	if anchor := source.Get("$anchor"); anchor != nil {
		r.named["#"+anchor.Text] = source
	}
	id := source.Get("$id")
	if id == nil || id.Text == "" {
		return base
	}
	r.named[strings.TrimSuffix(id.Text, "#")] = source
	if strings.HasPrefix(id.Text, "#") {
		return base
	}
	return source
}

// keyword reads one member of a schema. The result has no name if the member is to be dropped.
func (r *reader) keyword(member Member, base *Value) (keyword, error) {
	name := member.Name
	value := member.Value
	switch {
	case name == "$dynamicRef" || name == "$recursiveRef":
		return keyword{}, fmt.Errorf("uses %s, which is not supported", name)
	case name == "$defs" || name == "definitions":
		// They are read for the names in them. Only references lead to them.
		_, err := r.children(value.Members, base)
		return keyword{}, err
	case forms[name] == 0:
		return keyword{}, nil
	case !isWellFormed(name, value) && forms[name] == formAnnotation:
		return keyword{}, nil
	case !isWellFormed(name, value):
		return keyword{}, fmt.Errorf("has an invalid %s: %.40s", name, value)
	case forms[name] == formNumber && roundsToZero(value):
		// The validator takes it for zero, and the exact value of 1e-999999 is slow to compute with.
		return keyword{name: name, value: Count(0)}, nil
	case name == "$ref":
		k := keyword{name: name, children: make([]child, 1)}
		r.references = append(r.references, reference{text: value.Text, base: base, target: &k.children[0]})
		return k, nil
	}
	var subschemas []Member
	switch forms[name] {
	case formSchema:
		subschemas = []Member{{Value: value}}
	case formSchemaList:
		for _, item := range value.Items {
			subschemas = append(subschemas, Member{Value: item})
		}
	case formSchemaMap:
		subschemas = value.Members
	default:
		return keyword{name: name, value: value}, nil
	}
	children, err := r.children(subschemas, base)
	return keyword{name: name, children: children}, err
}

func (r *reader) children(subschemas []Member, base *Value) ([]child, error) {
	children := make([]child, len(subschemas))
	for i, member := range subschemas {
		n, err := r.node(member.Value, base)
		if err != nil {
			return nil, err
		}
		n.label = member.Name
		children[i] = child{name: member.Name, node: n}
	}
	return children, nil
}

func (r *reader) resolveReferences() error {
	// A target outside the usual keywords is read only now, and may add references.
	for i := 0; i < len(r.references); i++ {
		ref := r.references[i]
		source, base, err := r.find(ref)
		if err != nil {
			return err
		}
		ref.target.node, err = r.node(source, base)
		if err != nil {
			return err
		}
	}
	return nil
}

// find returns the subschema that a reference names, and the base of the references inside it.
func (r *reader) find(ref reference) (source, base *Value, err error) {
	document, fragment, _ := strings.Cut(ref.text, "#")
	base = ref.base
	if document != "" {
		base = r.named[document]
	}
	if base == nil {
		return nil, nil, fmt.Errorf("refers to %.200q, which is outside it", ref.text)
	}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	source = r.named["#"+fragment]
	if fragment == "" || strings.HasPrefix(fragment, "/") {
		source = followPointer(base, fragment)
	}
	if source == nil {
		return nil, nil, fmt.Errorf("refers to %.200q, which it does not have", ref.text)
	}
	return source, base, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// followPointer returns the value at a JSON pointer, or nil.
func followPointer(at *Value, pointer string) *Value {
	for _, step := range strings.Split(pointer, "/")[1:] {
		index, err := strconv.Atoi(step)
		if at != nil && err == nil && index >= 0 && index < len(at.Items) {
			at = at.Items[index]
		} else {
			at = at.Get(pointerEscapes.Replace(step))
		}
	}
	return at
}

// parsed maps the text of a schema to a func() (*Schema, error).
var parsed sync.Map

// Cached is [Parse], done once for each text.
func Cached(text string) (*Schema, error) {
	parse, ok := parsed.Load(text)
	if !ok {
		parse, _ = parsed.LoadOrStore(text, sync.OnceValues(func() (*Schema, error) { return Parse(text) }))
	}
	return parse.(func() (*Schema, error))()
}
