package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// parser descends by the parameters, not by the input, so no input nests it deeper than they do.
type parser struct {
	raw        []byte
	tokens     *json.Decoder
	paths      []*Value
	defaulting bool
}

func newParser(raw []byte) *parser {
	p := &parser{raw: raw, tokens: json.NewDecoder(bytes.NewReader(raw))}
	p.tokens.UseNumber()
	return p
}

func (p *parser) document(root *Param) (*Value, *mismatch) {
	if !utf8.Valid(p.raw) || hasLoneSurrogate(p.raw) {
		return nil, mismatchAt("", "are not valid Unicode text")
	}
	value, err := p.next(root, "")
	if err == nil && len(bytes.TrimSpace(p.raw[p.tokens.InputOffset():])) > 0 {
		return nil, mismatchAt("", "are not one JSON object")
	}
	return value, err
}

func (p *parser) token() (json.Token, *mismatch) {
	token, err := p.tokens.Token()
	if err != nil {
		return nil, mismatchAt("", "are not valid JSON")
	}
	return token, nil
}

// next reads a whole value of the parameter. It is nil for a null that may be left out.
func (p *parser) next(param *Param, name string) (*Value, *mismatch) {
	token, err := p.token()
	switch {
	case err != nil:
		return nil, err
	case token == nil && !param.Required():
		return nil, nil
	case !param.List:
		return p.item(param, name, token)
	case token != json.Delim('['):
		return nil, mismatchAt(name, "must be an array, not %s", describeToken(token))
	}
	list := &Value{Param: param, Name: name, Items: []*Value{}}
	for p.tokens.More() {
		if len(list.Items) == MaxListLength {
			return nil, mismatchAt(name, "must have at most %d items", MaxListLength)
		}
		if token, err = p.token(); err != nil {
			return nil, err
		}
		item, err := p.item(param, fmt.Sprintf("%s[%d]", name, len(list.Items)), token)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	_, err = p.token()
	return list, err
}

// MaxListLength is the most items that a list argument may have.
const MaxListLength = 10_000

func (p *parser) item(param *Param, name string, token json.Token) (*Value, *mismatch) {
	value := &Value{Param: param, Name: name, Access: param.Access, Defaulted: p.defaulting}
	if param.Type == TypeObject && token == json.Delim('{') {
		return value, p.fields(value)
	}
	var problem string
	if value.Text, problem = param.scalar(token); problem != "" {
		return nil, mismatchAt(name, "%s", problem)
	}
	if param.Type == TypePath {
		p.paths = append(p.paths, value)
	}
	return value, nil
}

func (p *parser) fields(object *Value) *mismatch {
	params := object.Param.Fields
	object.Fields = make(map[string]*Value, len(params))
	for p.tokens.More() {
		token, err := p.token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		name := fieldName(object.Name, key)
		param := find(params, func(p Param) bool { return p.Name == key })
		if param == nil {
			return mismatchAt(name, "is not a parameter; %s", listParams(params))
		}
		if _, twice := object.Fields[key]; twice {
			return mismatchAt(name, "is given twice")
		}
		if object.Fields[key], err = p.next(param, name); err != nil {
			return err
		}
	}
	if _, err := p.token(); err != nil {
		return err
	}
	return p.fillDefaults(object)
}

func (p *parser) fillDefaults(object *Value) *mismatch {
	for i := range object.Param.Fields {
		param := &object.Param.Fields[i]
		switch {
		case object.Fields[param.Name] != nil:
		case param.Required():
			return mismatchAt(fieldName(object.Name, param.Name), "is required")
		case param.Default == "":
			delete(object.Fields, param.Name)
		default:
			defaults := newParser([]byte(param.Default))
			defaults.defaulting = true
			value, err := defaults.next(param, fieldName(object.Name, param.Name))
			if err != nil {
				return err
			}
			object.Fields[param.Name] = value
			p.paths = append(p.paths, defaults.paths...)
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
