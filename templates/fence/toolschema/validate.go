package toolschema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Violation says where and how a value fails its schema. It quotes the schema, and never the value.
type Violation struct {
	// Key is the key of the outermost object under which the fault lies. It is empty if that is not known.
	Key string
	// Path leads from the value to the fault, as in "edits[0].oldText".
	Path string
	// Keyword is the one that failed, if that is known.
	Keyword string
	// Problem completes a sentence that starts with the path.
	Problem string
}

func (v *Violation) Error() string {
	if v.Path == "" {
		return v.Problem
	}
	return fmt.Sprintf("%.200q %s", v.Path, v.Problem)
}

// Accepts reports whether a value meets a node of the schema.
func (s *Schema) Accepts(n *Node, value *Value) bool {
	if isPlainlyValid(n, value) {
		return true
	}
	_, affordable := s.cost(n, value, maxSteps)
	return affordable && s.run(n, value) == nil
}

// AcceptsWithin is [Schema.Accepts] for one of many values. It reports false for a value that the budget cannot pay for.
func (s *Schema) AcceptsWithin(n *Node, value *Value, budget *Budget) bool {
	if isPlainlyValid(n, value) {
		return true
	}
	steps, affordable := s.cost(n, value, budget.limit())
	budget.spent += steps
	return affordable && s.run(n, value) == nil
}

// Validate returns how a value fails a node of the schema, or nil.
func (s *Schema) Validate(n *Node, value *Value) *Violation {
	if isPlainlyValid(n, value) {
		return nil
	}
	if _, affordable := s.cost(n, value, maxSteps); !affordable {
		return &Violation{Problem: "must be smaller or less deeply nested, to be checked against the schema"}
	}
	err := s.run(n, value)
	if err == nil {
		return nil
	}
	// The validator does not say where in the value it failed, so the parts are tried in turn.
	const maxLocatedDepth = 4
	violation := &Violation{}
	for depth := range maxLocatedDepth {
		p, partErr := s.failingPart(n, value)
		if partErr == nil {
			break
		}
		if depth == 0 {
			violation.Key = p.key
		}
		violation.Path += p.step
		n = p.node
		value = p.value
		err = partErr
	}
	violation.Path = strings.TrimPrefix(violation.Path, ".")
	_, violation.Keyword = s.failedKeyword(err)
	violation.Problem = s.describe(n, value, err)
	return violation
}

func (s *Schema) run(n *Node, value *Value) error {
	validator, err := s.validator()
	if err != nil {
		return err
	}
	return validator.Validate(s.addressed(n, value))
}

// part is a member or an item of a value, with the node that applies to it.
type part struct {
	key   string
	step  string
	node  *Node
	value *Value
}

// failingPart returns the first part of the value that fails its own schema, and the validator's error.
func (s *Schema) failingPart(n *Node, value *Value) (part, error) {
	flat, _ := n.Flat()
	properties := flat.Properties()
	if n == s.Root {
		properties = s.Params
	}
	var parts []part
	for _, property := range properties {
		if member := value.Get(property.Name); member != nil {
			parts = append(parts, part{key: property.Name, step: "." + property.Name, node: property.Node, value: member})
		}
	}
	if items := flat.Child("items"); items != nil {
		for i := len(flat.Children("prefixItems")); i < len(value.Items); i++ {
			parts = append(parts, part{step: "[" + strconv.Itoa(i) + "]", node: items, value: value.Items[i]})
		}
	}
	for _, p := range parts {
		if err := s.run(p.node, p.value); err != nil {
			return p, err
		}
	}
	return part{}, nil
}

// problems has the words for each keyword. A %s stands for its value in the schema.
var problems = map[string]string{
	"type":             "must have the type %s",
	"enum":             "must be one of %s",
	"const":            "must be %s",
	"minimum":          "must be at least %s",
	"maximum":          "must be at most %s",
	"exclusiveMinimum": "must be more than %s",
	"exclusiveMaximum": "must be less than %s",
	"multipleOf":       "must be a multiple of %s",
	"minLength":        "must have at least %s characters",
	"maxLength":        "must have at most %s characters",
	"pattern":          "must match the pattern %s",
	"minItems":         "must have at least %s items",
	"maxItems":         "must have at most %s items",
	"minProperties":    "must have at least %s keys",
	"maxProperties":    "must have at most %s keys",
	"required":         "must have the keys %s",
	"uniqueItems":      "must not have the same item twice",
	"anyOf":            "must have one of the forms that the schema allows",
	"oneOf":            "must have exactly one of the forms that the schema allows",
}

// describe words the failure of a value. The validator's own message quotes the value, and is never passed on.
func (s *Schema) describe(n *Node, value *Value, err error) string {
	const general = "must match the schema"
	flat, nullable := n.Flat()
	failed, name := s.failedKeyword(err)
	if nullable && failed == n && (name == "anyOf" || name == "oneOf") {
		// The branch that is not null says more than the union does.
		if _, branch, _ := n.wrapped(); branch != nil {
			if branchErr := s.run(branch, value); branchErr != nil {
				return s.describe(branch, value, branchErr)
			}
		}
	}
	if failed == nil {
		return general
	}
	if failed.isFalse && value.Kind == Object && flat.Child("additionalProperties") == failed {
		return "must have only the keys that the schema names"
	}
	words, ok := problems[name]
	// A keyword deeper down, or in a condition, may be about another part of the value.
	isOwn := failed.id == n.id || (failed.Value(name) != nil && failed.Value(name) == flat.Value(name))
	switch {
	case !ok || !isOwn:
		return general
	case !strings.Contains(words, "%s"):
		return words
	}
	return fmt.Sprintf(words, shorten(failed.Value(name).String()))
}

// failedKeyword reads the node and the keyword from the validator's innermost error,
// which is wrapped as "validating /$defs/7: minimum: ...". The node is nil if the error has another form.
func (s *Schema) failedKeyword(err error) (*Node, string) {
	for inner := errors.Unwrap(err); errors.Unwrap(inner) != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	rest, _ := strings.CutPrefix(err.Error(), "validating "+definitionsPath)
	idText, rest, _ := strings.Cut(rest, ": ")
	name, _, _ := strings.Cut(rest, ":")
	id, err := strconv.Atoi(idText)
	if err != nil || id < 0 || id >= len(s.nodes) {
		return nil, ""
	}
	return s.nodes[id], name
}

func shorten(text string) string {
	const maxShown = 200
	if short := fmt.Sprintf("%.*s", maxShown, text); short != text {
		return short + "…"
	}
	return text
}
