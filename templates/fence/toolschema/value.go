package toolschema

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"
)

// Kind is the type of a JSON value, by its name in JSON Schema.
type Kind string

// The kinds of values.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
	// Integer is a type that a schema can ask for. A value of that type has the kind Number.
	Integer Kind = "integer"
)

// Value is a JSON value that keeps the order of its keys and the digits of its numbers.
type Value struct {
	Kind Kind
	// Text is the content of a string, or the JSON text of a number or a boolean.
	Text    string
	Items   []*Value
	Members []Member
}

// Member is one key of an object, with its value.
type Member struct {
	Name  string
	Value *Value
}

// Text returns a string value.
func Text(text string) *Value { return &Value{Kind: String, Text: text} }

// maxNesting is the deepest JSON that is read.
const maxNesting = 100

// Decode reads one JSON value. It refuses a key that is given twice.
func Decode(text string) (*Value, error) {
	data := []byte(text)
	// The depth is checked first, since fastjson.Valid recurses.
	for t := fastjson.NewTokenizer(data); t.Next(); {
		if t.Depth >= maxNesting && (t.Delim == '[' || t.Delim == '{') {
			return nil, fmt.Errorf("nests more than %d deep", maxNesting)
		}
	}
	if !utf8.Valid(data) || !fastjson.Valid(data) {
		return nil, errors.New("is not valid JSON")
	}
	d := decoder{tokens: fastjson.NewTokenizer(data)}
	d.advance()
	return d.value()
}

// decoder reads valid JSON.
type decoder struct{ tokens *fastjson.Tokenizer }

// advance moves to the next token that is no comma or colon, and reports whether it starts a value.
func (d decoder) advance() bool {
	for d.tokens.Next() {
		if delim := d.tokens.Delim; delim != ',' && delim != ':' {
			return delim != ']' && delim != '}'
		}
	}
	return false
}

// value reads the value that starts at the current token.
func (d decoder) value() (*Value, error) {
	switch d.tokens.Delim {
	case '[':
		return d.array()
	case '{':
		return d.object()
	}
	switch d.tokens.Kind().Class() {
	case fastjson.String:
		return Text(string(d.tokens.String())), nil
	case fastjson.Num:
		return &Value{Kind: Number, Text: string(d.tokens.Value)}, nil
	case fastjson.Bool:
		return &Value{Kind: Boolean, Text: string(d.tokens.Value)}, nil
	}
	return &Value{Kind: Null}, nil
}

func (d decoder) array() (*Value, error) {
	array := &Value{Kind: Array}
	for d.advance() {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		array.Items = append(array.Items, item)
	}
	return array, nil
}

func (d decoder) object() (*Value, error) {
	object := &Value{Kind: Object}
	seen := map[string]bool{}
	for d.advance() {
		name := string(d.tokens.String())
		if seen[name] {
			return nil, fmt.Errorf("has the key %.80q twice", name)
		}
		seen[name] = true
		d.advance()
		value, err := d.value()
		if err != nil {
			return nil, err
		}
		object.Add(name, value)
	}
	return object, nil
}

// Get returns the value of an object's key. It is nil if v is nil or lacks the key.
func (v *Value) Get(name string) *Value {
	if v == nil {
		return nil
	}
	for _, member := range v.Members {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Add appends a key that the object does not have yet.
func (v *Value) Add(name string, value *Value) {
	v.Members = append(v.Members, Member{Name: name, Value: value})
}

// Set replaces the value of an object's key, or appends the key.
func (v *Value) Set(name string, value *Value) {
	for i := range v.Members {
		if v.Members[i].Name == name {
			v.Members[i].Value = value
			return
		}
	}
	v.Add(name, value)
}

// Delete removes keys from an object.
func (v *Value) Delete(names ...string) {
	v.Members = slices.DeleteFunc(v.Members, func(m Member) bool { return slices.Contains(names, m.Name) })
}

// SortKeys sorts an object's own keys.
func (v *Value) SortKeys() {
	slices.SortFunc(v.Members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
}

// IsTrue reports whether the value is there and is true.
func (v *Value) IsTrue() bool { return v != nil && v.Kind == Boolean && v.Text == "true" }

// String returns the value as JSON. It is empty for nil.
func (v *Value) String() string {
	if v == nil {
		return ""
	}
	return string(v.Encode())
}

// Encode returns the value as JSON, on one line.
func (v *Value) Encode() []byte {
	// The extra room is for escapes, so that a long text is rarely copied twice.
	size := v.Size()
	return v.appendTo(make([]byte, 0, size+size/16))
}

// Size is about the length of the value as JSON.
func (v *Value) Size() int {
	size := punctuation + len(v.Text)
	for _, item := range v.Items {
		size += item.Size()
	}
	for _, member := range v.Members {
		size += len(member.Name) + member.Value.Size()
	}
	return size
}

// punctuation is the room for the quotes, colon and comma around one value.
const punctuation = 8

func (v *Value) appendTo(out []byte) []byte {
	switch v.Kind {
	case String:
		return fastjson.AppendEscape(out, v.Text, 0)
	case Number, Boolean:
		return append(out, v.Text...)
	case Array:
		out = append(out, '[')
		for i, item := range v.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendTo(out)
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for i, member := range v.Members {
			if i > 0 {
				out = append(out, ',')
			}
			out = fastjson.AppendEscape(out, member.Name, 0)
			out = append(out, ':')
			out = member.Value.appendTo(out)
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

// native returns the value in the form that the validator takes. It copies no text.
func (v *Value) native() any {
	switch v.Kind {
	case String:
		return v.Text
	case Boolean:
		return v.IsTrue()
	case Number:
		return nativeNumber(v.Text)
	case Array:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.native()
		}
		return items
	case Object:
		members := make(map[string]any, len(v.Members))
		for _, member := range v.Members {
			members[member.Name] = member.Value.native()
		}
		return members
	}
	return nil
}

// Count returns a whole number as a value.
func Count(n int) *Value { return &Value{Kind: Number, Text: strconv.Itoa(n)} }

// Int returns the value of a keyword that counts, such as minItems. It is zero for nil.
func (v *Value) Int() int {
	if v == nil {
		return 0
	}
	count, _ := floatOf(v)
	return int(min(count, math.MaxInt32))
}
