package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// parser reads arguments. It goes into an object only where a parameter declares one,
// so no input can make it recurse more deeply than the parameters nest, or than MaxNesting in TypeJSON.
type parser struct {
	tokens tokens
	// paths are the path values read so far.
	paths []*Value
	// defaulting is set while the text is a parameter's default.
	defaulting bool
	// ignored are the top-level keys that are dropped unread.
	ignored []string
	// dropsFillers is set for a built-in.
	dropsFillers bool
	// exactNumbers is set for an upstream's tool.
	exactNumbers bool
	// values counts those read so far.
	values int
}

// document reads the one value that the text must be.
func (p *parser) document(param *Param, name string, raw []byte) (*Value, *mismatch) {
	switch {
	case !utf8.Valid(raw) || hasLoneSurrogate(raw):
		return nil, mismatchAt(name, "must be valid Unicode text")
	case !ValidJSON(raw):
		return nil, mismatchAt(name, "must be one valid JSON value")
	}
	p.tokens = newTokens(raw)
	return p.next(param, name)
}

// next reads a whole value of the parameter. It is nil for a null that may be left out.
func (p *parser) next(param *Param, name string) (*Value, *mismatch) {
	token := p.tokens.next()
	switch {
	case param.Type == TypeJSON && !param.List:
		return p.item(param, name, token)
	case token == nil && !param.Required():
		return nil, nil
	case p.dropsFillers && param.rejectsFiller(token):
		return nil, nil
	case !param.List:
		return p.item(param, name, token)
	case token != json.Delim('['):
		return nil, mismatchAt(name, "must be an array, not %s", describeToken(token))
	}
	return p.list(param, name)
}

// list reads the items of an array, from just after its opening bracket.
func (p *parser) list(param *Param, name string) (*Value, *mismatch) {
	list := &Value{Param: param, Name: name, Items: []*Value{}}
	for token := p.tokens.next(); token != json.Delim(']'); token = p.tokens.next() {
		if len(list.Items) == maxListLength {
			return nil, mismatchAt(name, "must have at most %d items", maxListLength)
		}
		item, err := p.item(param, fmt.Sprintf("%s[%d]", name, len(list.Items)), token)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

const (
	// maxListLength is the most items that a list argument may have.
	maxListLength = 10_000
	// maxValues bounds lists inside lists, since a value takes far more memory than its JSON.
	maxValues = 250_000
)

// item reads one value that is not a list, starting with the token.
func (p *parser) item(param *Param, name string, token json.Token) (*Value, *mismatch) {
	if err := p.count(); err != nil {
		return nil, err
	}
	value := &Value{Param: param, Name: name, Access: param.Access, Defaulted: p.defaulting}
	if param.Type == TypeObject && token == json.Delim('{') {
		return value, p.fields(value)
	}
	if param.Type == TypeJSON {
		return value, p.anyValue(value, token)
	}
	text, problem := p.scalar(param, token)
	if problem != "" {
		return nil, mismatchAt(name, "%s", problem)
	}
	value.Text = text
	if param.Type == TypePath {
		p.paths = append(p.paths, value)
	}
	return value, nil
}

// count notes one more value, and refuses it if there are too many.
func (p *parser) count() *mismatch {
	p.values++
	if p.values > maxValues {
		return mismatchAt("", "must have at most %d values in all", maxValues)
	}
	return nil
}

func (p *parser) scalar(param *Param, token json.Token) (text, problem string) {
	number, isNumber := token.(json.Number)
	if p.exactNumbers && isNumber && (param.Type == TypeInteger || param.Type == TypeNumber) {
		return param.exactNumber(number)
	}
	return param.scalar(token)
}

// fields reads the members of an object, from just after its opening brace.
func (p *parser) fields(object *Value) *mismatch {
	params := object.Param.Fields
	object.Fields = make(map[string]*Value, len(params))
	for token := p.tokens.next(); token != json.Delim('}'); token = p.tokens.next() {
		key, _ := token.(string)
		name := fieldName(object.Name, key)
		param := find(params, func(p Param) bool { return p.Name == key })
		if param == nil && object.Name == "" && slices.Contains(p.ignored, key) {
			p.tokens.skipValue()
			continue
		}
		if param == nil {
			return mismatchAt(name, "is not a parameter; %s", listParams(params))
		}
		if _, twice := object.Fields[key]; twice {
			return mismatchAt(name, "is given twice")
		}
		value, err := p.next(param, name)
		if err != nil {
			return err
		}
		// A null is stored as nil, so that its key cannot be given again. fillDefaults replaces or removes it.
		object.Fields[key] = value
	}
	return p.fillDefaults(object)
}

func (p *parser) fillDefaults(object *Value) *mismatch {
	for i := range object.Param.Fields {
		param := &object.Param.Fields[i]
		if object.Fields[param.Name] != nil {
			continue
		}
		switch {
		case param.Required():
			return mismatchAt(fieldName(object.Name, param.Name), "is required")
		case param.Default == "":
			delete(object.Fields, param.Name)
		default:
			defaults := parser{defaulting: true, exactNumbers: p.exactNumbers, values: p.values}
			value, err := defaults.document(param, fieldName(object.Name, param.Name), []byte(param.Default))
			if err != nil {
				return err
			}
			object.Fields[param.Name] = value
			p.paths = append(p.paths, defaults.paths...)
			p.values = defaults.values
		}
	}
	return nil
}

func fieldName(object, field string) string {
	if object == "" {
		return field
	}
	return object + "." + field
}

func listParams(params []Param) string {
	if len(params) == 0 {
		return "there are none"
	}
	names := make([]string, len(params))
	for i := range params {
		names[i] = params[i].Name
	}
	return "the parameters are " + strings.Join(names, ", ")
}
