package policy

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// anyValue reads a value of TypeJSON that starts with the token. The caller has counted it.
func (p *parser) anyValue(value *Value, token json.Token) *mismatch {
	tree, err := p.tree(value.Name, token)
	if err != nil {
		return err
	}
	value.tree = tree
	value.Text = tree.String()
	if problem := value.Param.jsonViolation(value); problem != "" {
		return mismatchAt(value.Name, "%s", problem)
	}
	return nil
}

// tree reads any value, with its keys sorted and its numbers in canonical form.
// The document's nesting has been checked, which bounds the recursion.
func (p *parser) tree(name string, token json.Token) (*toolschema.Value, *mismatch) {
	switch token := token.(type) {
	case string:
		return toolschema.Text(token), nil
	case bool:
		return &toolschema.Value{Kind: toolschema.Boolean, Text: strconv.FormatBool(token)}, nil
	case json.Number:
		text, ok := toolschema.CanonicalNumber(string(token))
		if !ok {
			return nil, mismatchAt(name, problemHugeNumber)
		}
		return &toolschema.Value{Kind: toolschema.Number, Text: text}, nil
	case json.Delim:
		if token == '[' {
			return p.array(name)
		}
		return p.object(name)
	}
	return &toolschema.Value{Kind: toolschema.Null}, nil
}

const problemHugeNumber = "must not have a number that is too large to be checked and passed on exactly"

// subtree counts and reads a value inside another.
func (p *parser) subtree(name string, token json.Token) (*toolschema.Value, *mismatch) {
	if err := p.count(); err != nil {
		return nil, err
	}
	return p.tree(name, token)
}

func (p *parser) array(name string) (*toolschema.Value, *mismatch) {
	array := &toolschema.Value{Kind: toolschema.Array}
	for token := p.tokens.next(); token != json.Delim(']'); token = p.tokens.next() {
		if len(array.Items) == maxListLength {
			return nil, mismatchAt(name, "must have at most %d items in an array", maxListLength)
		}
		item, err := p.subtree(name, token)
		if err != nil {
			return nil, err
		}
		array.Items = append(array.Items, item)
	}
	return array, nil
}

func (p *parser) object(name string) (*toolschema.Value, *mismatch) {
	object := &toolschema.Value{Kind: toolschema.Object}
	for token := p.tokens.next(); token != json.Delim('}'); token = p.tokens.next() {
		key, _ := token.(string)
		member, err := p.subtree(name, p.tokens.next())
		if err != nil {
			return nil, err
		}
		object.Add(key, member)
	}
	object.SortKeys()
	for i := 1; i < len(object.Members); i++ {
		if key := object.Members[i].Name; key == object.Members[i-1].Name {
			return nil, mismatchAt(name, "has the key %s twice", quote(key))
		}
	}
	return object, nil
}

// jsonViolation is [Param.violation] for TypeJSON. A constraint on numbers or on strings refuses all other values.
func (p *Param) jsonViolation(value *Value) string {
	isChosen := func(choice JSON) bool {
		parsed, err := new(parser).document(&Param{Type: TypeJSON}, "", []byte(choice))
		return err == nil && parsed.Text == value.Text
	}
	switch kind := value.tree.Kind; {
	case len(p.Enum) > 0 && !slices.ContainsFunc(p.Enum, isChosen):
		return p.problemNotInEnum()
	case (p.Min != "" || p.Max != "") && kind != toolschema.Number:
		return "must be a number"
	case (p.MaxLength > 0 || p.Pattern != "" || p.NotPattern != "") && kind != toolschema.String:
		return "must be a string"
	}
	return p.limitViolation(value.tree.Text)
}

// exactNumber is [Param.scalar] for a number that is passed on to an upstream, where no whole number is rounded.
func (p *Param) exactNumber(number json.Number) (text, problem string) {
	text, ok := toolschema.CanonicalNumber(string(number))
	isChosen := func(choice JSON) bool {
		canonical, _ := toolschema.CanonicalNumber(string(choice))
		return canonical == text
	}
	switch {
	case !ok:
		return "", problemHugeNumber
	case p.Type == TypeInteger && !toolschema.IsWhole(text):
		return "", "must be an integer, not " + describeToken(number)
	case len(p.Enum) > 0 && !slices.ContainsFunc(p.Enum, isChosen):
		return "", p.problemNotInEnum()
	}
	return text, p.limitViolation(text)
}
