package dsl

import (
	"bytes"
	"encoding/json"
	"math/big"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/fencegen/fencegen/dsl/internal/printjson"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// jsonAttribute holds a value such as a client sends in a call. The caller of read checks
// its type, because that can depend on the parameter that the value is for.
type jsonAttribute struct{ *attribute }

func (t *blockType) json(name string, valueType ValueType, help string) jsonAttribute {
	return jsonAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: valueType})}
}

func (a jsonAttribute) read(b *body) policy.JSON {
	value := b.rawValue(a)
	if !isPresent(value) {
		return ""
	}
	return b.encodeJSON(a, value)
}

// jsonListAttribute holds a list of values such as a jsonAttribute holds.
type jsonListAttribute struct {
	*attribute
	// example is some items in HCL, for messages.
	example string
}

func (t *blockType) jsonList(name, example, help string) jsonListAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueAny, List: true}
	return jsonListAttribute{attribute: t.declare(description), example: example}
}

// read leaves out the items that it reports.
func (a jsonListAttribute) read(b *body) []policy.JSON {
	var items []policy.JSON
	for _, item := range b.listValue(a, a.example) {
		if encoded := b.encodeJSON(a, item); encoded != "" {
			items = append(items, encoded)
		}
	}
	return items
}

// encodeJSON encodes the attribute's value, or an item of it. It reports one that JSON cannot hold, and returns "".
func (b *body) encodeJSON(a anyAttribute, value cty.Value) policy.JSON {
	if !value.IsNull() && value.Type() == cty.Number {
		// Printing a big.Float is slow, and most numbers are whole.
		if whole, accuracy := value.AsBigFloat().Int64(); accuracy == big.Exact {
			return policy.JSON(strconv.FormatInt(whole, 10))
		}
	}
	holdsReference := false
	value, _ = cty.Transform(value, func(_ cty.Path, item cty.Value) (cty.Value, error) {
		if item.Type() == referenceType {
			holdsReference = true
		}
		if item.IsNull() {
			// cty would wrap a null of no type in an object that names the type.
			return cty.NullVal(cty.String), nil
		}
		return item, nil
	})
	encoded, err := ctyjson.Marshal(value, value.Type())
	if err != nil || holdsReference {
		b.reportInvalid(a, "It may hold only strings, numbers, bools, lists and objects.")
		return ""
	}
	readable, err := withoutHTMLEscapes(encoded)
	if err != nil {
		b.reportInvalid(a, "It cannot be written as JSON.")
		return ""
	}
	return policy.JSON(b.doc.standIns.restore(readable))
}

// withoutHTMLEscapes encodes JSON again with "<", ">" and "&" as themselves, so that it is readable in generated code.
func withoutHTMLEscapes(encoded []byte) (string, error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return "", err
	}
	return string(printjson.Compact(decoded)), nil
}
