package lock

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// value is a JSON value. It is built by hand because encoding/json takes duplicate keys, and keys in any letter case.
type value struct {
	kind kind
	// text is the content of a string, or a number, a bool or null as it is written.
	text    string
	items   []*value
	members map[string]*value
}

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindNumber
	kindString
	kindList
	kindObject
)

func (k kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

func newString(text string) *value { return &value{kind: kindString, text: text} }

func newObject() *value { return &value{kind: kindObject, members: map[string]*value{}} }

func newStrings(texts []string) *value {
	list := &value{kind: kindList}
	for _, text := range texts {
		list.items = append(list.items, newString(text))
	}
	return list
}

func (v *value) keys() []string { return slices.Sorted(maps.Keys(v.members)) }

// maxDepth leaves room for the levels of the file above a schema.
const maxDepth = policy.MaxNesting + 4

// syntaxError is a fault in the text of a lock.
type syntaxError struct {
	// Line starts at 1.
	Line    int
	Problem string
}

func (e *syntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

func syntaxErrorAt(data []byte, offset int64, problem string) *syntaxError {
	return &syntaxError{Line: 1 + bytes.Count(data[:offset], []byte("\n")), Problem: problem}
}

// parse reads text that holds one value, nested at most depth levels.
func parse(data []byte, depth int) (*value, *syntaxError) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	parsed, err := parseValue(decoder, depth)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, syntaxErrorAt(data, int64(len(data)), "the JSON ends too early")
	}
	if err != nil {
		return nil, syntaxErrorAt(data, decoder.InputOffset(), err.Error())
	}
	rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")
	if len(rest) > 0 {
		return nil, syntaxErrorAt(data, int64(len(data)-len(rest)), "there is text after the JSON")
	}
	return parsed, nil
}

func parseValue(decoder *json.Decoder, depth int) (*value, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return newString(token), nil
	case json.Number:
		return &value{kind: kindNumber, text: string(token)}, nil
	case bool:
		return &value{kind: kindBool, text: strconv.FormatBool(token)}, nil
	case json.Delim:
		if depth == 0 {
			return nil, errors.New("the JSON is nested too deep")
		}
		if token == '[' {
			return parseList(decoder, depth-1)
		}
		return parseObject(decoder, depth-1)
	}
	return &value{kind: kindNull, text: "null"}, nil
}

func parseList(decoder *json.Decoder, depth int) (*value, error) {
	list := &value{kind: kindList}
	for decoder.More() {
		item, err := parseValue(decoder, depth)
		if err != nil {
			return nil, err
		}
		list.items = append(list.items, item)
	}
	_, err := decoder.Token()
	return list, err
}

func parseObject(decoder *json.Decoder, depth int) (*value, error) {
	object := newObject()
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		// The decoder returns nothing but a string in the place of a key.
		key, _ := token.(string)
		if object.members[key] != nil {
			return nil, fmt.Errorf("the key %s is given twice", quote(key))
		}
		object.members[key], err = parseValue(decoder, depth)
		if err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return object, err
}

// quote makes a name from the file safe and short enough for a message.
func quote(name string) string { return fmt.Sprintf("%.80q", name) }
