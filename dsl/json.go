package dsl

import (
	"bytes"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// json returns an attribute as a client would send it, or "".
func (b *body) json(name string) policy.JSON {
	value := b.value(name)
	if !value.IsKnown() || value.IsNull() {
		return ""
	}
	return b.encode(name, value)
}

func (b *body) encode(name string, value cty.Value) policy.JSON {
	if !value.IsNull() && value.Type() == cty.Number {
		// Printing a big.Float is slow, and most numbers are whole.
		if whole, accuracy := value.AsBigFloat().Int64(); accuracy == big.Exact {
			return policy.JSON(strconv.FormatInt(whole, 10))
		}
	}
	plain := true
	value, _ = cty.Transform(value, func(_ cty.Path, item cty.Value) (cty.Value, error) {
		if plain = plain && item.Type() != referenceType; item.IsNull() {
			return cty.NullVal(cty.String), nil // a null of no type would be encoded with a wrapper
		}
		return item, nil
	})
	encoded, err := ctyjson.Marshal(value, value.Type())
	if err != nil || !plain {
		b.invalid(name, "It may hold only strings, numbers, bools, lists and objects.")
		return ""
	}
	// Encoding again, without HTML escapes, keeps the text readable in generated code.
	var decoded any
	var readable strings.Builder
	decoder, encoder := json.NewDecoder(bytes.NewReader(encoded)), json.NewEncoder(&readable)
	decoder.UseNumber()
	encoder.SetEscapeHTML(false)
	if decoder.Decode(&decoded) != nil || encoder.Encode(decoded) != nil {
		b.invalid(name, "It cannot be written as JSON.")
	}
	return policy.JSON(b.standIns.restore(strings.TrimSpace(readable.String())))
}
