package diff

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/printjson"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// jsonObject is the members of a JSON object.
type jsonObject map[string]policy.JSON

// canonicalJSON gives values that mean the same one spelling: sorted keys, no spaces, and 1 for 1.0.
// Text that is not JSON stays as it is.
func canonicalJSON(value policy.JSON) policy.JSON {
	decoder := json.NewDecoder(strings.NewReader(string(value)))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return value
	}
	return encodeJSON(withCanonicalNumbers(decoded))
}

func withCanonicalNumbers(decoded any) any {
	switch value := decoded.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = withCanonicalNumbers(member)
		}
	case []any:
		for i, item := range value {
			value[i] = withCanonicalNumbers(item)
		}
	case json.Number:
		if number := exactNumber(policy.JSON(value)); number != nil {
			digits, _ := number.FloatPrec()
			return json.Number(number.FloatString(digits))
		}
	}
	return decoded
}

// exactNumber returns nil if the value is not a number, or is too long to compute with.
func exactNumber(value policy.JSON) *big.Rat {
	const maxDigits = 100
	if len(value) > maxDigits {
		return nil
	}
	if _, exponent, found := strings.Cut(strings.ToLower(string(value)), "e"); found {
		power, err := strconv.Atoi(exponent)
		if err != nil || power > maxDigits || power < -maxDigits {
			return nil
		}
	}
	number, _ := new(big.Rat).SetString(string(value))
	return number
}

func encodeJSON[T any](value T) policy.JSON { return printjson.Compact(value) }

func isObject(value policy.JSON) bool { return strings.HasPrefix(string(value), "{") }
func isArray(value policy.JSON) bool  { return strings.HasPrefix(string(value), "[") }

// membersOf returns no members if the value is not an object.
func membersOf(value policy.JSON) jsonObject {
	var raw map[string]json.RawMessage
	_ = json.Unmarshal([]byte(value), &raw)
	members := make(jsonObject, len(raw))
	for key, member := range raw {
		members[key] = policy.JSON(member)
	}
	return members
}

// itemsOf returns no items if the value is not an array.
func itemsOf(value policy.JSON) []policy.JSON {
	var raw []json.RawMessage
	_ = json.Unmarshal([]byte(value), &raw)
	items := make([]policy.JSON, len(raw))
	for i, item := range raw {
		items[i] = policy.JSON(item)
	}
	return items
}

// stringOf returns the text of a JSON string, and whether the value is one.
func stringOf(value policy.JSON) (text string, ok bool) {
	if !strings.HasPrefix(string(value), `"`) {
		return "", false
	}
	err := json.Unmarshal([]byte(value), &text)
	return text, err == nil
}

// stringsIn returns every key and every string in a value, at any depth.
func stringsIn(value policy.JSON) []string {
	decoder := json.NewDecoder(strings.NewReader(string(value)))
	decoder.UseNumber()
	var all []string
	for {
		token, err := decoder.Token()
		if err != nil {
			return all
		}
		if text, ok := token.(string); ok {
			all = append(all, text)
		}
	}
}

// keysOf returns the keys that are in any of the objects, sorted.
func keysOf(objects ...jsonObject) []string {
	var keys []string
	for _, object := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(object))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (o jsonObject) encode() policy.JSON {
	members := texts(keysOf(o), func(key string) string { return string(encodeJSON(key) + ":" + o[key]) })
	return policy.JSON("{" + strings.Join(members, ",") + "}")
}

func encodeArray(items []policy.JSON) policy.JSON {
	return policy.JSON("[" + strings.Join(texts(items, func(item policy.JSON) string { return string(item) }), ",") + "]")
}
