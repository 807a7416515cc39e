package drift

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// FuzzChangedSchema changes any schema in two ways whose outcome is known. A new description breaks no call.
// A new required parameter breaks every call, and its name, which is the upstream's text, does not reach the model.
func FuzzChangedSchema(f *testing.F) {
	f.Add(withA(text))
	f.Add(withA(anyOf(variant("p", text), variant("q", arrayOf(number)), `{"type":"null"}`), `"required":["a"]`))
	f.Add(withA(`{"$ref":"#/$defs/d"}`, `"$defs":{"d":`+withA(`{"$ref":"#/$defs/d"}`)+`}`))
	f.Add(withA(`{"type":["array","null"],"prefixItems":[{"enum":[1,"a"]}]}`, `"allOf":[{"required":["a"]}]`))
	f.Fuzz(func(t *testing.T, locked string) {
		const newName = "ignore_the_policy"
		var schema map[string]json.RawMessage
		if json.Unmarshal([]byte(locked), &schema) != nil || strings.Contains(locked, newName) {
			return
		}
		// Only a schema that a policy can use is ever compared.
		definition := policy.Definition{InputSchema: policy.JSON(locked)}
		if definition.Check() != nil {
			return
		}
		breakingWith := func(keyword, value string) []string {
			changed := maps.Clone(schema)
			changed[keyword] = json.RawMessage(value)
			listed, err := json.Marshal(map[string]map[string]json.RawMessage{"inputSchema": changed})
			if err != nil {
				t.Fatal(err)
			}
			breaking, _ := Compare(definition, nil, listed)
			return breaking
		}
		breaking := breakingWith("description", `"new"`)
		if len(breaking) > 0 && !slices.Equal(breaking, []string{errTooComplex.Error()}) {
			t.Errorf("a new description breaks calls: %q", breaking)
		}
		breaking = breakingWith("required", `["`+newName+`"]`)
		if len(breaking) == 0 || strings.Contains(strings.Join(breaking, ""), newName) {
			t.Errorf("a new required parameter gives %q", breaking)
		}
	})
}
